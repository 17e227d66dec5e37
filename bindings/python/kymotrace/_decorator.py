"""`region` as a decorator. A function keeps its kind, since frameworks ask whether it is a generator or a coroutine."""

import functools
import inspect
import os
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from typing import Any

from ._native import Region, locate

Function = Callable[..., Any]


def decorate(function: Any, region: Region, name: str | None) -> Any:
    if isinstance(function, (classmethod, staticmethod)):
        return type(function)(decorate(function.__func__, region, name))
    if isinstance(function, type) or not callable(function):
        raise TypeError(f"region decorates functions, not {function!r}")
    if name is None:
        named = function.func if isinstance(function, functools.partial) else function
        name = str(getattr(named, "__qualname__", type(named).__qualname__))
        region = region._renamed(name)
    if code := getattr(inspect.unwrap(function), "__code__", None):
        locate(name.encode(errors="backslashreplace"), os.fsencode(code.co_filename), code.co_firstlineno)
    return functools.wraps(function)(_wrapper_for(function)(function, region))


def _wrapper_for(function: Function) -> Callable[[Function, Region], Function]:
    if inspect.isgeneratorfunction(function):
        return _around_generator
    if inspect.iscoroutinefunction(function):
        return _around_coroutine
    if inspect.isasyncgenfunction(function):
        return _around_async_generator
    return _around_call


def _around_call(function: Function, region: Region) -> Function:
    def traced(*args: Any, **kwargs: Any) -> Any:
        with region:
            return function(*args, **kwargs)

    return traced


def _around_coroutine(function: Function, region: Region) -> Function:
    async def traced(*args: Any, **kwargs: Any) -> Any:
        # An exit searches its region's open stays, which many tasks at once would make slow.
        with region._copy():
            return await function(*args, **kwargs)

    return traced


class _Steps:
    """A generator whose every step is a region. The time between its steps is its consumer's."""

    def __init__(self, generator: Generator[Any, Any, Any], region: Region) -> None:
        self._generator = generator
        self._region = region

    def __iter__(self) -> "_Steps":
        return self

    def send(self, value: Any = None) -> Any:
        with self._region:
            return self._generator.send(value)

    __next__ = send

    def throw(self, *error: Any) -> Any:
        with self._region:
            return self._generator.throw(*error)

    def close(self) -> None:
        with self._region:
            self._generator.close()


def _around_generator(function: Function, region: Region) -> Function:
    def traced(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        steps: Any = _Steps(function(*args, **kwargs), region)
        return (yield from steps)

    return traced


def _around_async_generator(function: Function, region: Region) -> Function:
    async def traced(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        generator, own = function(*args, **kwargs), region._copy()
        step = _first_step_unseen_by_loop(generator)
        while True:
            try:
                with own:
                    item = await step
            except StopAsyncIteration:
                return
            try:
                step = generator.asend((yield item))
            except BaseException as error:  # noqa: BLE001 (it is passed on)
                step = generator.athrow(error)

    return traced


def _first_step_unseen_by_loop(generator: AsyncGenerator[Any, Any]) -> Awaitable[Any]:
    """An event loop closes all the generators that it knows at once. This one is for its wrapper to close."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)
