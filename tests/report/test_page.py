import json
import shutil
from datetime import UTC
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from agent.cli import main
from agent.config import Config, Stream
from agent.engine import Engine
from agent.events import Now
from agent.report import write_page
from agent.report.axes import Calendar, Scale, value_ticks
from agent.report.charts import Frame
from agent.report.page import render_page
from tests.replay.plant import START_S, readings, write_csv

MARKUP = "</title></style></script><img src=x onerror=alert(1)>'\"{{7*7}}"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "chromium is not installed; tools/test.sh installs it"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a page, and fails the test if the page raises an error, opens a dialog or asks for anything."""
    page, troubles = browser.new_page(), []
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.is_navigation_request() or troubles.append(request.url))
    page.on("console", lambda message: troubles.append(message.text))

    def visit(path, width=1200):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
        return page

    yield visit
    page.close()
    assert not troubles


def report_of(folder, rows, names=None):
    source = write_csv(folder / "pump.csv", rows, names=names)
    outputs = ["--report", str(folder / "report.html"), "--snapshot", str(folder / "rules.json")]
    assert main(["replay", str(source), "--warmup", "800", *outputs]) == 0
    return folder / "report.html"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return report_of(tmp_path_factory.mktemp("report"), readings())


def test_the_page_shows_signals_alarms_and_both_kinds_of_rule(visit, report):
    page, stream = visit(report), json.loads(report.with_name("rules.json").read_text())["streams"]["pump"]
    assert page.locator(".signal h3").all_inner_texts() == list(next(readings()))
    assert page.locator(".signal .line").count() == 6 and page.locator(".signal .band").count() == 5
    assert "pressure" in page.locator(".alarm h3").inner_text() and page.locator(".alarm .band").is_visible()
    pressure = page.locator(".signal", has=page.get_by_role("heading", name="pressure", exact=True))
    plot, shading = (pressure.locator(part).bounding_box() for part in (".plot", ".blamed"))
    assert (shading["x"] - plot["x"]) / plot["width"] == pytest.approx(1500 / 1800, abs=0.02)
    inputs = {text.split()[0] for text in pressure.locator(".bar").all_inner_texts()}
    assert set() < inputs <= set(next(readings())) - {"pressure"} and page.locator(".sets polygon").count() >= 2
    shown = " ".join(page.locator("main").inner_text().split())
    rules = [*stream["descriptive"], *(rule for rules in stream["predictive"].values() for rule in rules)]
    assert [rule["text"] for rule in rules if rule["text"] not in shown] == []


def test_a_click_on_a_heading_sorts_the_descriptive_rules_both_ways(visit, report):
    page = visit(report)
    for descending in True, False:
        page.get_by_role("button", name="Lift").click()
        lifts = list(map(float, page.locator("td[data-name=lift]").all_inner_texts()))
        assert lifts == sorted(lifts, reverse=descending) and len(set(lifts)) > 1


def test_the_pointer_reads_the_time_off_a_chart(visit, report):
    page = visit(report)
    page.locator(".signal .plot svg").first.hover()
    assert page.locator("#readout").inner_text().startswith("2026-01-05 10:")


def test_markup_from_a_sensor_stays_text_and_fits_a_phone(visit, tmp_path):
    rows = [row | {"valve": row["valve"] + MARKUP[17:]} for row in readings()]
    page = visit(report_of(tmp_path, rows, names={"pressure": MARKUP + "x" * 100}), width=360)
    assert page.locator("img").count() == 0 and page.locator("script").count() == 1
    assert MARKUP in page.locator(".alarm h3").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_running_agents_snapshot_makes_a_page_too(visit, tmp_path):
    streams = {"pump": Stream(topics=("pump",), warmup=800), "idle": Stream(topics=("idle",))}
    engine = Engine(Config(id="pi", streams=streams), Now(0, START_S))
    engine.feed(("pump", row, Now(index, START_S + index)) for index, row in enumerate(readings(1540)))
    snapshot = engine.snapshot(recent=True)
    snapshot["streams"]["pump"] |= {"appeared": [{"text": "IF a THEN b"}], "faded": [{"text": "IF c THEN d"}]}
    write_page(tmp_path / "page.html", snapshot)
    page = visit(tmp_path / "page.html", width=360)
    assert page.locator("h2.stream").all_inner_texts() == ["pump", "idle"]
    assert "still raised" in page.locator(".alarm").inner_text() and page.locator(".alarm .line").is_visible()
    assert page.locator(".changes li").all_inner_texts() == ["IF a THEN b", "IF c THEN d"]
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize(("streams", "signals", "charts"), [(1, 50, 50), (1, 256, 256), (100, 4, 100)])
def test_the_page_stays_under_three_megabytes(streams, signals, charts):
    names = [f"a_rather_long_signal_name_{index}" for index in range(signals)]
    noise = np.random.default_rng(1).random(600).tolist()

    def rule(index):
        terms = [{"signal": name, "label": "high", "set": [index, index + 1, None, None]} for name in names[:3]]
        then = {"intercept": 1, "coefficients": dict.fromkeys(names[:12], 1.0)}
        return {"text": "IF " + "word " * 100, "if": terms, "then": then, "share": 1 / 32, "error": 0.1}

    series = {"values": noise, "expected": noise[::-1], "spread": noise}
    stream = {
        "rows": 10**6,
        "descriptive": [dict.fromkeys(["precision", "recall", "support", "f1", "lift"], 1) | {"text": "x" * 150}] * 200,
        "predictive": {name: list(map(rule, range(32))) for name in names},
        "recent": {"times": list(range(600)), "score": noise, "signals": dict.fromkeys(names, series)},
    }
    page = render_page({"streams": {f"device {index}": stream for index in range(streams)}})
    assert len(page.encode()) < 3_000_000 and page.count('class="band"') >= charts


def test_a_line_breaks_at_missing_values_and_at_gaps_in_the_recording():
    times = [*range(100), *range(1000, 1100)]
    values = [None if 40 <= time < 60 else float(time % 7) for time in times]
    assert Frame(times, [], 500).chart("x", {"values": values}).line.count("M") == 3


def test_a_wild_reading_does_not_flatten_the_chart():
    chart = Frame(range(1000), [], 500).chart("x", {"values": [65535.0, *(20.0 + row % 3 for row in range(999))]})
    assert chart.scale.high < 40 and chart.summary == "20 to 65535"


def test_times_are_marked_on_the_zones_own_clock():
    ticks = Calendar(ZoneInfo("Asia/Kolkata")).ticks(Scale(START_S, START_S + 4 * 3600))  # from 08:00 UTC
    assert ticks == [(12.5, "14:00"), (37.5, "15:00"), (62.5, "16:00"), (87.5, "17:00")]


def test_any_range_gets_a_few_distinct_ticks():
    rng = np.random.default_rng(1)
    for _ in range(300):
        low, span = rng.normal() * 10.0 ** rng.integers(-6, 9), 10 ** rng.uniform(0.5, 9)
        values = value_ticks(Scale.around(low, low + abs(low) * 10 ** rng.uniform(-6, 2)))
        assert 2 <= len({tick.label for tick in values}) == len(values) <= 5
        assert 2 <= len(Calendar(UTC).ticks(Scale(START_S, START_S + span))) <= 8
