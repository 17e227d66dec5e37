"""`region` as a context manager and as a decorator."""

from pathlib import Path

from python.scripts import events, execute, outline
from support.harness import info, regions


def test_blocks_nest_and_carry_their_arguments():
    found = events("""
        with region("outer", name="n", size=3), region("inner"):
            pass
    """)
    assert outline(found) == "B:outer B:inner E:inner E:outer"
    assert found[0]["args"] == {"name": "n", "size": 3}


def test_every_form_of_the_decorator_keeps_the_function_and_finds_its_source():
    found = events("""
        import inspect, pickle

        @region
        def bare(x, y=2):
            "Adds."
            return x + y

        @region("chosen", level=1)
        def named(): pass

        @region(level=2)
        def unnamed(): pass

        class Mesh:
            @region
            def refine(self): return self
            @region
            @classmethod
            def make(cls): return cls()
            @region
            @staticmethod
            def limit(): return 7

        assert (bare(1, y=5), bare.__name__, bare.__doc__) == (6, "bare", "Adds.")
        assert str(inspect.signature(bare)) == "(x, y=2)" and pickle.loads(pickle.dumps(bare)) is bare
        named(), unnamed()
        assert Mesh.make().refine().limit() == 7
    """)
    begins = [event for event in found if event["phase"] == "B"]
    assert outline(begins) == "B:bare B:chosen B:unnamed B:Mesh.make B:Mesh.refine B:Mesh.limit"
    assert [event["args"] for event in begins[1:3]] == [{"level": 1}, {"level": 2}]
    assert Path(begins[1]["file"]).read_text().splitlines()[begins[1]["line"] - 1] == '@region("chosen", level=1)'


def test_an_exception_passes_unchanged_and_ends_its_regions():
    found = events("""
        @region
        def fail(error):
            with region("block", unprintable=error):
                raise error

        for error in ValueError("x"), StopIteration(1), KeyboardInterrupt(), SystemExit(3):
            try:
                fail(error)
            except BaseException as caught:
                assert caught is error and caught.__context__ is None and caught.__cause__ is None
            else:
                raise AssertionError("swallowed")
    """)
    assert outline(found) == " ".join(["B:fail B:block E:block E:fail"] * 4)


def test_one_region_serves_threads_and_recursion():
    execute("""
        from concurrent.futures import ThreadPoolExecutor

        @region("descend", note="shared")
        def descend(depth):
            return depth and descend(depth - 1)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(descend, [49] * 200))
    """)
    assert regions()["descend"]["calls"] == 10_000
    assert info()["unpaired"] == []


def test_a_generator_is_timed_only_while_it_runs():
    found = events("""
        import inspect

        @region
        def echo():
            try:
                yield (yield "first")
            except KeyError:
                return "caught"

        assert inspect.isgeneratorfunction(echo)
        generator = echo()
        with region("a"):
            assert next(generator) == "first"
        with region("b"):
            assert generator.send(5) == 5
        try:
            generator.throw(KeyError())
        except StopIteration as stop:
            instant(stop.value)
    """)
    assert outline(found) == "B:a B:echo E:echo E:a B:b B:echo E:echo E:b B:echo E:echo i:caught"


def test_closing_a_decorated_generator_runs_its_clean_up():
    found = events("""
        @region
        def rows():
            try:
                yield 1
            finally:
                instant("closed")

        for _ in rows():
            break
    """)
    assert outline(found) == "B:rows E:rows B:rows i:closed E:rows"


def test_a_block_around_a_yield_does_not_cross_the_consumers_regions():
    found = events("""
        def rows():
            with region("file", path="a.csv"):
                yield 1

        generator = rows()
        with region("first"):
            next(generator)
        with region("rest"):
            list(generator)
    """)
    (block,) = [event for event in found if event["name"] == "file"]
    others = [event for event in found if event is not block]
    assert outline(others) == "B:first E:first B:rest E:rest"
    assert (block["phase"], block["args"]) == ("X", {"path": "a.csv"})
    assert block["time_ns"] <= others[1]["time_ns"] <= others[2]["time_ns"] <= block["time_ns"] + block["duration_ns"]


def test_interleaved_coroutines_each_keep_their_own_times():
    found = events("""
        import asyncio, inspect

        @region
        async def fetch(number, gate):
            instant(f"start {number}")
            await gate.wait()
            instant(f"stop {number}")
            return number

        async def main():
            gates = [asyncio.Event(), asyncio.Event()]
            tasks = [asyncio.create_task(fetch(number, gate)) for number, gate in enumerate(gates)]
            await asyncio.sleep(0)
            for number, gate in enumerate(gates):
                gate.set()
                assert await tasks[number] == number

        assert inspect.iscoroutinefunction(fetch)
        with region("loop"):
            asyncio.run(main())
    """)
    assert outline(found) == "B:loop X:fetch i:start 0 X:fetch i:start 1 i:stop 0 i:stop 1 E:loop"
    first, second = [event["time_ns"] + event["duration_ns"] for event in found if event["phase"] == "X"]
    assert found[5]["time_ns"] <= first <= found[6]["time_ns"] <= second


def test_an_async_generator_keeps_its_protocol_and_is_closed_with_its_loop():
    found = events("""
        import asyncio, inspect

        @region
        async def pages():
            try:
                yield (yield "first")
            except KeyError:
                yield "caught"
            finally:
                await asyncio.sleep(0)
                instant("closed")

        async def main():
            global abandoned
            assert [page async for page in pages()] == ["first", None]
            abandoned = pages()
            assert await abandoned.asend(None) == "first"
            assert await abandoned.asend(5) == 5
            assert await abandoned.athrow(KeyError()) == "caught"

        assert inspect.isasyncgenfunction(pages)
        asyncio.run(main())
    """)
    assert outline(found) == "X:pages X:pages X:pages i:closed X:pages X:pages X:pages X:pages i:closed"


def test_context_managers_can_wrap_a_region():
    found = events("""
        import asyncio, contextlib

        @contextlib.contextmanager
        def phase():
            with region("phase"):
                yield

        class Request:
            region = region("request")
            async def __aenter__(self): self.region.__enter__()
            async def __aexit__(self, *error): self.region.__exit__(*error)

        async def main():
            async with Request():
                pass

        with phase(), contextlib.ExitStack() as stack:
            stack.enter_context(region("stacked"))
            asyncio.run(main())
    """)
    assert outline(found) == "X:phase B:stacked X:request E:stacked"
