"""Drives the page in Chromium."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from page.traces import HOSTILE, phases, ring
from support.harness import KYMO, ROOT, TIMEOUT, kymo, run

expect.set_options(timeout=1000 * TIMEOUT)
SAMPLES = ROOT / "tests/samples/v1"


def sections(page):
    return page.locator("section").evaluate_all("all => all.map(section => section.id)")


def first_column(page, section="regions"):
    return page.locator(f"#{section} tbody td:first-child").all_inner_texts()


def view(page):
    """The nanoseconds that the timeline has in view."""
    return [*map(int, re.search(r"--from (\d+)ns --to (\d+)ns", page.inner_text("#timeline code")).groups())]


def point_at(page, section, across, down):
    canvas = page.locator(f"#{section} canvas").first
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    place = box["x"] + across * box["width"], box["y"] + down * box["height"]
    page.mouse.move(*place)
    return place


def test_a_job_has_every_section_and_the_findings_of_the_report(show):
    page = show(ring("run.prv", ranks=4, steps=5, slow=3))
    assert set(sections(page)) >= {"findings", "timeline", "efficiency", "waits", "path", "flame", "regions", "matrix"}
    report = json.loads(kymo("report", "run.prv", "--json").stdout)
    assert report["findings"][0]["text"] in page.inner_text("#findings li")
    assert report["verdict"]["sentences"][0] in page.inner_text(".verdict")
    assert first_column(page) == [region["name"] for region in report["regions"]]
    page.locator("#matrix canvas").press("ArrowRight")
    expect(page.locator("#matrix .tip")).to_contain_text("rank 0 to rank 1")
    expect(page.locator("#matrix .tip")).to_contain_text("5 messages")


def test_zoom_and_pan_with_the_mouse(show):
    page = show(phases())
    assert view(page) == [0, 10**9]
    x, y = point_at(page, "timeline", 0.5, 0.6)
    page.mouse.wheel(0, -500)
    expect(page.locator("#timeline code")).not_to_contain_text("--from 0ns")
    start, end = view(page)
    assert end - start == pytest.approx(250e6, abs=2) and start < 480e6 < end
    page.mouse.down()
    page.mouse.move(x - 200, y)
    page.mouse.up()
    assert view(page)[0] > start + 30e6 and view(page)[1] - view(page)[0] == pytest.approx(250e6, abs=2)
    page.locator("#timeline").get_by_label("Show all").click()
    assert view(page) == [0, 10**9]


def test_hovering_names_the_region(show):
    page = show(phases())
    point_at(page, "timeline", 0.9, 0.62)
    expect(page.locator("#timeline .tip")).to_contain_text("write")
    expect(page.locator("#timeline .tip")).to_contain_text("200 ms")
    point_at(page, "flame", 0.1, 0.6)
    expect(page.locator("#flame .tip")).to_contain_text("solve")


def test_the_keyboard_reaches_and_drives_the_timeline(show):
    page = show(phases())
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.locator("#timeline canvas:focus").count():
            break
    page.keyboard.press("+")
    assert view(page) == [250e6, 750e6]
    page.keyboard.press("ArrowRight")
    assert view(page) == [350e6, 850e6]
    page.keyboard.press("ArrowDown")
    expect(page.locator("#timeline .tip")).to_contain_text("main")
    page.locator("#counters canvas").press("ArrowRight")
    expect(page.locator("#counters .tip")).not_to_be_empty()


def test_search_goes_from_match_to_match(show):
    page = show(phases())
    box = page.get_by_label("Find in the timeline")
    box.fill("KERN")
    expect(page.locator("#timeline .toolbar [role=status]")).to_have_text("2 matches")
    for middle in (212e6, 512e6):
        box.press("Enter")
        start, end = view(page)
        assert start < middle < end < start + 300e6
    page.get_by_label("Find a region").fill("r")
    assert sorted(first_column(page)) == ["kernel", "read", "write"]


def test_the_table_sorts(show):
    page = show(phases())
    assert first_column(page)[:2] == ["solve", "kernel"]
    page.locator("#regions").get_by_label("Inclusive").click()
    assert first_column(page) == ["main", "solve", "kernel", "write", "read"]
    for order in (1, -1):
        page.locator("#regions").get_by_label("Region", exact=True).click()
        assert first_column(page) == ["kernel", "main", "read", "solve", "write"][::order]


def test_light_and_dark(show):
    page, brightness = show(phases()), "() => +getComputedStyle(document.body).color.match(/\\d+/)[0]"
    assert page.evaluate(brightness) < 100
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    assert page.evaluate(brightness) > 150
    page.get_by_label("Light or dark").click()
    assert page.evaluate(brightness) < 100


def test_a_hostile_name_is_text(show):
    page = show(ring("<b>$(id) 'run'.prv", ranks=3, steps=2, slow=1, work=HOSTILE))
    assert HOSTILE in first_column(page) and HOSTILE in page.inner_text("#findings")
    page.get_by_label("Find in the timeline").fill("img")
    page.get_by_label("Find in the timeline").press("Enter")
    expect(page.locator("#timeline .tip")).to_contain_text(HOSTILE)
    assert page.locator("img").count() == 0 and "<img" not in Path("page.html").read_text()
    run("sh", "-c", page.inner_text("#timeline code"), env={"PATH": KYMO.parent}, executable="/bin/sh")
    assert len(list(Path().glob("cut-*.html"))) == 1


def test_an_empty_trace(show):
    Path("empty.json").write_text('{"traceEvents": []}')
    page = show("empty.json")
    assert "No event was recorded" in page.inner_text("#timeline") and "NaN" not in page.inner_text("main")


def test_a_killed_run(show, script):
    script("begin main timed step kill", status=None)
    page = show("trace")
    assert "incomplete" in page.inner_text(".verdict.doubtful") and sorted(first_column(page)) == ["main", "step"]


@pytest.mark.parametrize("sample", ["arguments", "inside", "inside_profile", "mpi", "openmp", "profile"])
def test_every_kind_of_recording(show, sample):
    page = show(SAMPLES / sample)
    assert first_column(page) and not re.search(r"NaN|undefined|Infinity|\[object", page.inner_text("main"))


def test_a_series_has_scaling_plots(show):
    page = show(*(ring(f"{ranks}.prv", ranks, steps=3, step_ns=8_000_000 // ranks) for ranks in (8, 2, 4)))
    assert page.locator("#efficiency canvas").count() == 3
    assert page.locator("#efficiency tr", has_text="Speed-up").inner_text().split()[1:] == ["1.00", "2.00", "4.00"]
    page.get_by_label("Run", exact=True).select_option("2.prv")
    expect(page.locator("h1")).to_have_text("2.prv")


def test_a_narrowed_page_says_so(show):
    page = show(ring("run.prv", ranks=4, steps=5), "--from", "1ms", "--to", "2ms", "--ranks", "1-2")
    assert "Only a part is shown" in page.inner_text("header") and view(page) == [1e6, 2e6]


def test_many_events_are_summarised_and_the_command_gives_the_detail(show, script):
    script("loop 700000")
    page = show("trace")
    assert "Regions shorter than" in page.inner_text("#timeline .summarised")
    for _ in range(7):
        page.get_by_label("Zoom in").click()
    _, *words = page.inner_text("#timeline code").partition(" && ")[0].split()
    kymo(*words)
    assert "shown exactly" in show(words[-1]).inner_text("#timeline")


def test_4096_ranks_fit(show):
    page = show(ring("run.prv", ranks=4096, steps=30, slow=1000, noise=0.5))
    assert Path("page.html").stat().st_size <= 10e6
    assert "for rank 1000" in page.inner_text("#findings li") and page.locator("#matrix .summarised").count() == 1


def test_a_comparison(show):
    before, after = (ring(f"{name}.prv", 2, 3, slow, HOSTILE) for name, slow in [("before", None), ("after", 1)])
    page = show(before, after, "--fail-over", "5%", command="compare", status=1)
    assert HOSTILE in page.inner_text("#findings") and page.locator(".verdict.doubtful").count() == 1
    assert page.locator("img").count() == 0


def test_a_trace_in_the_place_of_the_page_is_not_lost():
    first, second = (ring(f"{ranks}.prv", ranks, 1) for ranks in (2, 4))
    before = Path(first).read_bytes()
    assert "not a page" in kymo("report", "--html", first, second, status=1).stderr
    assert Path(first).read_bytes() == before
