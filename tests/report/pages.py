"""Making reports, and reading their charts as an eye would."""

import json

import numpy as np

from agent.cli import main
from agent.report.page import write_page
from agent.text import iso
from tests.replay.plant import START_S, write_csv

PHONE = 360

# For each column of pixels in a plot, the top and the bottom of the line of readings, as shares of its height.
LINE_PIXELS = """plot => {
  const canvas = plot.querySelector("canvas");
  const [whole, area] = [canvas, plot.querySelector(".u-over")].map(e => e.getBoundingClientRect());
  const [width, height] = [area.width, area.height].map(Math.floor);
  const { data } = canvas.getContext("2d").getImageData(area.x - whole.x, area.y - whole.y, width, height);
  return Array.from({ length: width }, (_, x) => {
    const isDark = at => data[at + 3] > 110 && data[at] < 60;
    const rows = [...Array(height).keys()].filter(y => isDark(4 * (y * width + x)));
    return rows.length ? [rows[0] / height, rows.at(-1) / height] : [NaN, NaN];
  });
}"""


def report_of(folder, rows, *options, step_s=10, names=None):
    source = write_csv(folder / "pump.csv", rows, step_s, names)
    outputs = {"--report": "report.html", "--snapshot": "rules.json", "--alarms": "alarms.jsonl"}
    assert main(["replay", str(source), *options, *(f"{key}={folder / name}" for key, name in outputs.items())]) == 0
    return folder / "report.html"


def raised_in(report):
    records = map(json.loads, report.with_name("alarms.jsonl").read_text().splitlines())
    return [record for record in records if record["event"] == "raised"]


def record(kind, signal, since, time, **fields):
    """An alarm record of the stream `plant`. Times are in minutes."""
    times = {"since": iso(START_S + 60 * since), "time": iso(START_S + 60 * time), "seq": time}
    named = {"stream": "plant", "kind": kind, "id": f"{kind}-{since}", "signal": signal, "signals": [signal]}
    said = dict.fromkeys(("observed", "expected", "limit")) | {"rule": "", "text": f"plant: {signal} is amiss."}
    return times | named | said | {"event": "raised", "state": "raised", "severity": "major"} | fields


def live_page(folder, series, alarms=(), **more):
    """The page of a running agent whose stream `plant` has a row a minute. A signal is its values, or all its parts."""
    parts = {name: each if isinstance(each, dict) else {"values": each} for name, each in series.items()}
    count = len(next(iter(parts.values()))["values"])
    recent = {
        "times": [START_S + 60 * minute for minute in range(count)],
        "score": [0.5] * count,
        "signals": {name: dict.fromkeys(("expected", "spread"), [None] * count) | each for name, each in parts.items()},
    }
    stream = {"rows": count, "descriptive": [], "predictive": {}, "recent": recent, "alarms": list(alarms)} | more
    write_page(folder / "page.html", {"streams": {"plant": stream}})
    return folder / "page.html"


def signal(page, name):
    return page.locator(".signal", has=page.get_by_role("heading", name=name, exact=True))


class Plot:
    """A chart once it is drawn. Places are shares of its area, from the top left."""

    def __init__(self, within):
        self.box, self.readout = within.locator(".plot").first, within.locator("output").first
        self.box.evaluate("box => box.scrollIntoView({block: 'center'})")
        self.box.locator("canvas").wait_for()
        self.settle()

    def settle(self):
        self.box.evaluate("() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def point(self, x, y=0.5):
        area = self.box.locator(".u-over").bounding_box()
        return area["x"] + x * area["width"], area["y"] + y * area["height"]

    def mark(self, selector):
        """Its left, right and top."""
        area, mark = (self.box.locator(each).bounding_box() for each in (".u-over", selector))
        left = (mark["x"] - area["x"]) / area["width"]
        return left, left + mark["width"] / area["width"], (mark["y"] - area["y"]) / area["height"]

    def line(self, left=0.0, right=1.0):
        """(columns, 2): the line's top and bottom in between, short of the very ends. NaN where there is none."""
        columns = np.array(self.box.evaluate(LINE_PIXELS), float)
        return columns[int(left * len(columns)) + 3 : int(right * len(columns)) - 2]

    def reading(self):
        return self.readout.locator("b").inner_text()
