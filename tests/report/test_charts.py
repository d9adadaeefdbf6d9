"""Reading, zooming and finding the way among the charts, with a mouse, a finger and the keys."""

from itertools import pairwise

import numpy as np
import pytest

from tests.replay.plant import START_S
from tests.report.pages import PHONE, Plot, live_page, record, signal

COUNT = 101


@pytest.fixture
def ramp(tmp_path):
    """Reading n, at minute n from 08:00, is n + 0.25."""
    values = [minute + 0.25 for minute in range(COUNT)]
    flow = {"values": values, "expected": [value + 1 for value in values], "spread": [2.0] * COUNT}
    return live_page(tmp_path, {"flow": flow, "level": [-value for value in values]})


def shown(plot):
    """The lowest and the highest reading in view, which the readout gives while nothing is pointed at."""
    plot.box.page.mouse.move(0, 0)
    plot.box.dispatch_event("pointerleave", {"pointerType": "mouse"})
    return [abs(float(text)) for text in plot.readout.inner_text().split(" to ")]


def test_the_mouse_gives_the_real_reading_and_the_expected_one_at_any_height(visit, ramp):
    page = visit(ramp)
    plot = Plot(signal(page, "flow"))
    for height in 0.1, 0.9:
        page.mouse.move(*plot.point(0.3, height))
        assert plot.readout.inner_text() == "Mon 5 Jan 08:30:00 · 30.25 · expected 31.25 (29.25 to 33.25)"
    assert signal(page, "level").locator("output b").inner_text() == "-30.25"


def test_a_tap_gives_the_reading_and_it_stays(visit, ramp):
    page = visit(ramp, PHONE)
    plot = Plot(signal(page, "flow"))
    page.touchscreen.tap(*plot.point(0.5))
    assert plot.reading() == "50.25" and "expected 51.25" in plot.readout.inner_text()


def test_the_keys_step_through_the_readings_and_zoom(visit, ramp, width):
    plot = Plot(signal(visit(ramp, width), "flow"))
    for key, reading in ("ArrowRight", "51.25"), ("Shift+ArrowLeft", "41.25"), ("ArrowLeft", "40.25"):
        plot.box.press(key)
        assert plot.reading() == reading
    plot.box.press("+")
    assert shown(plot) == [20.25, 70.25]
    plot.box.press("Escape")
    assert shown(plot) == [0.25, 100.25]


def test_dragging_zooms_every_chart_and_the_buttons_move_on_and_back(visit, ramp):
    page = visit(ramp)
    plot, other = Plot(signal(page, "flow")), Plot(signal(page, "level"))
    page.mouse.move(*plot.point(0.205))
    page.mouse.down()
    page.mouse.move(*plot.point(0.405), steps=3)
    page.mouse.up()
    assert shown(plot) == [20.25, 40.25] and shown(other) == [40.25, 20.25]
    for button, readings in ("Later", [30.25, 50.25]), ("Zoom out", [20.25, 60.25]), ("All time", [0.25, 100.25]):
        page.get_by_role("button", name=button).click()
        assert shown(plot) == readings


def test_two_fingers_zoom(visit, ramp):
    page = visit(ramp, PHONE)
    plot, screen = Plot(signal(page, "flow")), page.context.new_cdp_session(page)
    for kind, places in (
        ("touchStart", (0.4, 0.6)),
        ("touchMove", (0.3, 0.7)),
        ("touchMove", (0.1, 0.9)),
        ("touchEnd", ()),
    ):
        points = [dict(zip("xy", plot.point(place), strict=True)) for place in places]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert shown(plot) == pytest.approx([37.25, 62.25], abs=2)


def test_one_step_leads_from_an_alarm_to_its_related_signals_on_one_time_axis_and_back(visit, tmp_path, width):
    series = {f"other {index}": [1.0] * 1000 for index in range(10)}
    series |= {name: [float(minute) for minute in range(1000)] for name in ("speed", "flow", "power")}

    def predicted_by(name):
        return [{"text": "", "if": [], "then": {"coefficients": {name: 1}}, "share": 1, "error": 0}]

    alarm = record("stuck", "flow", 700, 720, observed=1.0)
    rules = {"flow": predicted_by("previous speed"), "power": predicted_by("flow")}
    page = visit(live_page(tmp_path, series, [alarm], predictive=rules), width)
    page.get_by_role("link", name="Show with related signals").click()
    headings = sorted(page.locator(".signal:visible h4").all(), key=lambda heading: heading.bounding_box()["y"])
    assert [heading.inner_text() for heading in headings] == ["flow", "speed", "power"]
    assert 0 < headings[0].bounding_box()["y"] < 200
    plots = [Plot(signal(page, name)) for name in ("flow", "speed", "power")]
    assert {plot.reading() for plot in plots} == {"720"} and len({plot.mark(".raised")[0] for plot in plots}) == 1
    assert plots[0].mark(".breach")[1] - plots[0].mark(".breach")[0] > 0.1
    page.get_by_role("link", name="Back to the alarm").click()
    assert abs(page.locator(".card.alarm").bounding_box()["y"]) < 50
    page.get_by_role("button", name="Show all signals").click()
    assert page.locator(".signal:visible").count() == 13


def test_the_index_has_those_in_alarm_first_and_the_filter_narrows_it_and_the_charts(visit, tmp_path, width):
    series = {name: [1.0, 2.0] * 50 for name in ("hall light", "attic temp", "cellar temp", "pump")}
    over = record("stuck", "cellar temp", 10, 20)
    alarms = [
        over,
        over | record("stuck", "cellar temp", 10, 30, event="cleared", state="cleared"),
        record("stuck", "pump", 50, 60),
    ]
    page = visit(live_page(tmp_path, series, alarms), width)
    assert page.locator(".index a").all_inner_texts() == [
        "pump 1 alarm, raised",
        "cellar temp 1 alarm",
        "hall light",
        "attic temp",
    ]
    assert page.locator(".signal h4").all_inner_texts() == ["pump", "cellar temp", "hall light", "attic temp"]
    page.get_by_role("searchbox").fill("TEMP")
    assert page.locator(".signal:visible h4").all_inner_texts() == ["cellar temp", "attic temp"]
    page.locator(".index a:visible").last.click()
    assert page.locator(".signal:target h4").inner_text() == "attic temp"
    page.get_by_role("searchbox").fill("boiler")
    assert page.locator("#no-match").is_visible() and not page.locator(".signal:visible").count()


def test_a_wild_reading_does_not_flatten_the_chart_and_is_marked_with_its_value(visit, tmp_path, width):
    values = [20.0 + minute % 3 for minute in range(1000)]
    values[300], values[700] = 65535.0, -127.0
    plot = Plot(signal(visit(live_page(tmp_path, {"heat": values}), width), "heat"))
    assert np.ptp(plot.line(0.4, 0.6)) > 0.7
    assert plot.box.locator(".off-scale span").all_inner_texts() == ["65535", "-127"]
    assert np.mean(plot.mark(".off-scale.high")[:2]) == pytest.approx(0.3, abs=0.01)


def test_a_zoom_beyond_what_was_kept_says_so(visit, tmp_path):
    plot = Plot(signal(visit(live_page(tmp_path, {"heat": [float(minute % 7) for minute in range(50_000)]})), "heat"))
    assert not plot.box.locator(".thinned").count()
    for _ in range(7):
        plot.box.press("+")
    assert "only highs and lows" in plot.box.locator(".thinned").first.inner_text()


def test_long_category_labels_are_whole_and_apart_on_a_phone(visit, tmp_path):
    labels = [f"heating the hot water, stage {index}" for index in range(8)]
    plot = Plot(signal(visit(live_page(tmp_path, {"mode": labels * 5}), PHONE), "mode"))
    marks = plot.box.locator(".category")
    assert marks.all_inner_texts() == labels
    assert marks.evaluate_all("marks => marks.every(mark => mark.scrollWidth <= mark.clientWidth)")
    assert (-np.diff([mark.bounding_box()["y"] for mark in marks.all()]) >= 14).all()


@pytest.mark.parametrize("span_s", [40, 900, 5 * 3600, 30 * 3600, 6 * 86400, 60 * 86400, 900 * 86400])
def test_a_phone_shows_whole_times_that_do_not_touch_and_a_date_for_any_span(visit, tmp_path, span_s):
    recent = {"times": np.linspace(START_S, START_S + span_s, 50).tolist(), "score": [None] * 50}
    recent["signals"] = {"heat": dict.fromkeys(("values", "expected", "spread"), [1.0, 2.0] * 25)}
    page = visit(live_page(tmp_path, {"heat": [1.0]}, recent=recent), PHONE)
    plot = Plot(signal(page, "heat"))
    page.evaluate("""() => {
      window.written = [];
      CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
        const half = this.measureText(text).width / 2;
        if (text && this.textAlign === "center") written.push([y, x - half, x + half, text]);
      };
      dispatchEvent(new Event("resize"));
    }""")
    plot.settle()
    written = sorted(set(map(tuple, page.evaluate("written"))))
    assert sum(y == written[0][0] for y, *_ in written) >= 2
    assert all(left >= 0 and right <= plot.box.bounding_box()["width"] for _, left, right, _ in written)
    assert all(a[0] != b[0] or a[2] + 2 < b[1] for a, b in pairwise(written))
    assert any("Jan" in text or "202" in text for *_, text in written)
