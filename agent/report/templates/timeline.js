// The time axis and the cursor that several charts share, and how a mouse, a finger and the keys move them.

const NARROWEST_S = 5;
const DRAG_PX = 8;
const KEYS = { "+": "in", "=": "in", "-": "out", 0: "reset", Escape: "reset", PageUp: "earlier", PageDown: "later" };

class Timeline {
  // With no range, each chart shows all of its stream's time. `moment` is the alarm that is looked at.
  constructor(clock, moment = null, changed = () => {}) {
    Object.assign(this, { clock, moment, changed, charts: [], cursor: null });
    this.range = this.home = moment?.window ?? null;
  }

  add(chart) {
    this.charts.push(chart);
    followPointer(chart, this);
    followKeys(chart, this);
  }

  get visible() {
    return this.charts.filter((chart) => chart.isVisible);
  }

  get whole() {
    const ends = [...this.charts.map((chart) => chart.series.whole), this.moment?.window ?? []].flat();
    return [Math.min(...ends), Math.max(...ends)];
  }

  show(range) {
    this.range = range && this.within(range);
    this.visible.forEach((chart) => chart.draw());
    this.changed();
  }

  within([from, to]) {
    const [first, last] = this.whole;
    const width = Math.min(Math.max(to - from, NARROWEST_S), last - first);
    const start = Math.min(Math.max((from + to - width) / 2, first), last - width);
    return [start, start + width];
  }

  point(time) {
    this.cursor = time;
    this.visible.forEach((chart) => chart.showCursor());
  }

  act(action, [from, to] = this.range ?? this.visible[0]?.range ?? this.whole) {
    if (action === "reset") return this.show(this.home);
    const step = { earlier: -0.5, later: 0.5 }[action] * (to - from);
    if (step) return this.show([from + step, to + step]);
    const isShown = (time) => time != null && time >= from && time <= to;
    const centre = [this.cursor, this.moment?.raised].find(isShown) ?? (from + to) / 2;
    return this.show(scaled([from, to], centre, action === "in" ? 0.5 : 2));
  }
}

function scaled(range, centre, factor) {
  return range.map((time) => centre + (time - centre) * factor);
}

// A mouse reads as it hovers and zooms as it drags. One finger reads, and two zoom.
function followPointer(chart, timeline) {
  const { box } = chart;
  const pressed = new Map(); // where each pointer is
  let start = null;
  const apart = () => Math.max(Math.max(...pressed.values()) - Math.min(...pressed.values()), DRAG_PX);
  const isDrag = (event) =>
    event.pointerType === "mouse" && pressed.size && Math.abs(event.clientX - start.x) > DRAG_PX;
  const dragged = (event) => [start.time, chart.timeAt(event.clientX)].sort((a, b) => a - b);

  box.addEventListener("pointerdown", (event) => {
    if (event.button || !chart.frame) return;
    box.setPointerCapture(event.pointerId);
    pressed.set(event.pointerId, event.clientX);
    const x = [...pressed.values()].reduce((a, b) => a + b) / pressed.size;
    start = { x, time: chart.timeAt(x), range: chart.range, apart: apart() };
    timeline.point(chart.readingNear(event));
  });
  box.addEventListener("pointermove", (event) => {
    if (!chart.frame) return;
    if (pressed.has(event.pointerId)) pressed.set(event.pointerId, event.clientX);
    if (pressed.size > 1) timeline.show(scaled(start.range, start.time, start.apart / apart()));
    else if (isDrag(event)) chart.select(...dragged(event));
    else timeline.point(chart.readingNear(event));
  });
  box.addEventListener("pointerup", (event) => {
    if (isDrag(event)) timeline.show(dragged(event));
    pressed.delete(event.pointerId);
  });
  box.addEventListener("pointercancel", (event) => pressed.delete(event.pointerId));
  box.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && timeline.point(null));
  box.addEventListener("dblclick", () => timeline.act("reset"));
}

function followKeys(chart, timeline) {
  // A screen reader should speak only the chart that has the keys.
  chart.box.addEventListener("focus", () => chart.readout.setAttribute("aria-live", "polite"));
  chart.box.addEventListener("blur", () => chart.readout.setAttribute("aria-live", "off"));
  chart.box.addEventListener("keydown", (event) => {
    const way = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey || !(way || KEYS[event.key])) return;
    event.preventDefault();
    if (!way) return timeline.act(KEYS[event.key], chart.range);
    const time = chart.readingAfter(way * (event.shiftKey ? 10 : 1));
    const [from, to] = chart.range;
    if (time < from || time > to) timeline.show([time - (to - from) / 2, time + (to - from) / 2]);
    timeline.point(time);
  });
}
