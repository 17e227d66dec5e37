"""`kymo histogram --cfg`."""

import csv
from pathlib import Path

import pytest

from histograms.files import SERIAL, TRACE, histogram
from support.harness import kymo

RANGE = ["--set=least=-1", "--set", "most=1"]
EXPECTED = """\
|-1|0|1|
THREAD 1.1.1|0.00|400.00|600.00|
THREAD 1.2.1|200.00|450.00|350.00|
THREAD 1.2.2|0.00|1000.00|0.00|

Total|200.00|1850.00|950.00|
Average|200.00|616.67|475.00|
Maximum|200.00|1000.00|600.00|
Minimum|200.00|400.00|350.00|
StDev|0.00|271.83|125.00|
Avg/Max|1.00|0.62|0.79|

""".replace("|", "\t")


def saved(text):
    Path("own.cfg").write_bytes(text if isinstance(text, bytes) else text.encode())
    return "--cfg=own.cfg"


def window(function, more="", kind=42000059):
    functions = f"window_selected_functions {{ 2, {{ {{thread, {function}}}, {{evt_type, =}} }} }}"
    return f"< NEW DISPLAYING WINDOW w >\n{functions}\nwindow_filter_module evt_type 1 {kind}\n{more}\n"


def table(statistic="Time", control=1, data=1, bins=(0, 1e9, 1e9)):
    keys = {"ControlWindow": control, "DataWindow": data, "Statistic": statistic, "ComputeYScale": bins is None}
    keys |= zip(["Minimum", "Maximum", "Delta"], bins or (1, 1, 1), strict=True)
    return "< NEW ANALYZER2D >\n" + "".join(f"Analyzer2D.{key}: {value}\n" for key, value in keys.items())


def first_row(text):
    result = histogram(saved(text))
    return {own["name"]: value for own, value in zip(result["columns"], result["rows"][0]["values"], strict=True)}


def test_paramedir_s_layout():
    done = kymo("histogram", TRACE, "--cfg", SERIAL, *RANGE)
    assert (done.stdout, done.stderr) == (EXPECTED, "")
    rows = list(csv.reader(kymo("histogram", TRACE, "--cfg", SERIAL, *RANGE, "--csv").stdout.splitlines()))
    assert rows[2] == ["1", "2", "1", "THREAD 1.2.1", "200.0", "450.0", "350.0"]


@pytest.mark.parametrize(
    "save",
    [lambda text: text.replace("\n", "\r\n\r\n").encode("utf-8-sig"), lambda text: text.encode("utf-16"), str.lower],
    ids=["CRLF and BOM", "UTF-16", "lower case"],
)
def test_a_file_as_users_save_it(save):
    assert kymo("histogram", TRACE, saved(save(SERIAL.read_text())), *RANGE).stdout == EXPECTED


def test_rates_in_microseconds_pick_the_columns_and_the_last_holds_its_end():
    units = "window_units Microseconds"
    rate = window("Avg Next Evt Val", units + "\nwindow_semantic_module thread Avg Next Evt Val { 1, { 1 2.0 } }")
    text = rate + window("Int. Between Evt", units) + table("Sum bursts", data=2, bins=(1000, 6000, 4000))
    assert first_row(text) == {"[1,000.00..5,000.00)": 0.4, "[5,000.00..6,000.00]": 0.15}


def test_a_product_has_a_burst_wherever_a_part_has():
    product = "< NEW DISPLAYING WINDOW p >\nwindow_type composed\nwindow_operation product\nwindow_identifiers 1 2\n"
    text = window("Next Evt Val") + window("Useful") + product + "window_factors 2 1\n" + table("Sum bursts", 3, 3)
    assert list(first_row(text).values()) == [2 * (800 + 450)]


def test_a_range_from_the_data_has_labels():
    states = first_row(window("State As Is") + table(bins=None))
    assert (len(states), states["Running"], states["Group Communication"]) == (13, 600, 400)
    given = window("Given State", "window_semantic_module thread Given State { 1, { 2 13.0 14.0 } }")
    assert first_row(given + table(bins=None)) == {"Group Communication": 400}


def test_a_missing_event_type_is_named():
    done = kymo("histogram", TRACE, saved(window("Last Evt Val", kind=77) + table(bins=None)))
    assert "no event of type 77" in done.stderr
    assert "Total\t0.00\t\n" in done.stdout and "Avg/Max\t-nan\t\n" in done.stdout


def test_windows_that_share_their_parts_are_computed_once():
    square = "< NEW DISPLAYING WINDOW p >\nwindow_type composed\nwindow_operation product\nwindow_identifiers {0} {0}\n"
    text = window("Useful") + "".join(map(square.format, range(1, 200))) + table(control=200, data=200, bins=None)
    assert first_row(text) == {"1": 600}


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("thread, Useful", "thread, Send BandWidth", "`Send BandWidth`"),
        ("Stacked Val", "Nesting level", "`Nesting level`"),
        ("substract", "divide", "`divide`"),
        ("level thread", "level task", "`task`"),
        ("Nanoseconds", "Hours", "`Hours`"),
        ("Statistic: Time", "Statistic: # Bursts", "`# Bursts`"),
        ("evt_value, All", "evt_value, >", "evt_value, >"),
        ("evt_type, =", "evt_type, !=", "evt_type, !="),
        ("Alltrace", "Region", "`Region`"),
        ("Horizontal", "Vertical", "`Vertical`"),
        ("Delta: 1", "Delta: 1\nAnalyzer2D.3D_ControlWindow: 1", "3D_ControlWindow"),
        ("Delta: 1", "Delta: 1\nAnalyzer2D.Parameters: 4 -1e30 1e30 500 1e30", "Parameters"),
        ("id 1", "id 1\nwindow_object appl { 1, { 0 } }", "window_object"),
        ("< NEW ANALYZER2D >", "", "no table"),
        ("identifiers 1 2", "identifiers 1 3", "cycle"),
        ("identifiers 1 2", "identifiers 1 9", "no window 9"),
        ("window_id 2", "window_id 1", "already has the id 1"),
        ("evt_type 2", "evt_type 4000000000", "announces 4000000000 values"),
        ("Delta: 1", "Delta: 1e-300", "limit of 100000 columns"),
        ("Delta: 1", "Delta: 0", "above 0"),
        ("Delta: 1", "Delta: 0,5", "line 35: Analyzer2D.Delta has `0,5`"),
        ("Delta: 1", "Delta: nan", "`nan`"),
        ("@most@", "-5", "below"),
        ("@most@", "@least@ @other@", "@other@ has no value"),
    ],
)
def test_a_refusal_names_its_cause(old, new, named):
    done = kymo("histogram", TRACE, saved(SERIAL.read_text().replace(old, new)), *RANGE, status=1)
    assert named in done.stderr and "own.cfg" in done.stderr and done.stdout == ""
