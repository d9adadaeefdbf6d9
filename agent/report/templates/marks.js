// What is laid over a chart's line: alarms, limits, labels and the cursor. Each function returns elements.

const OFF_SCALE_APART_PX = 12;
const THINNED_APART_PX = 6; // points that are further apart than this would pass for all the readings
const THINNED_LABEL_PX = 150;
const LIMIT_LABEL_PX = 85;
const LABEL_HEIGHT = 0.13; // of a chart's

// Where times and values lie in a chart as it is now.
class Frame {
  constructor([from, to], [low, high], width) {
    Object.assign(this, { from, to, low, high, width });
  }

  x(time) {
    return Math.min(Math.max((time - this.from) / (this.to - this.from), 0), 1) * this.width;
  }

  shows(time) {
    return time >= this.from && time <= this.to;
  }

  place(mark, time, value = null) {
    if (time !== null) mark.style.left = `${this.x(time)}px`;
    if (value !== null)
      mark.style.top = `${100 * Math.min(Math.max((this.high - value) / (this.high - this.low), 0), 1)}%`;
    return mark;
  }

  stretch(className, from, to, ...children) {
    if (to <= from || to < this.from || from > this.to) return [];
    const mark = this.place(element("i", className, ...children), from);
    mark.style.width = `${this.x(to) - this.x(from)}px`;
    return [mark];
  }
}

function alarmShading(frame, spans) {
  return spans.flatMap(([since, raised, cleared]) => [
    ...frame.stretch("breach", since, raised),
    ...frame.stretch("in-alarm", raised, Math.max(cleared, raised + 0.001)),
  ]);
}

function raisedMark(frame, time, label) {
  return frame.shows(time) ? [frame.place(element("div", "raised", element("span", "", label)), time)] : [];
}

// With a time, the limit held only then. The label keeps clear of the readings: a level's lies on the side of
// the breach, as it stands before the trouble, and that of a moment lies on the other.
function limitMark(frame, value, label, time, isFalling) {
  if (value == null || (time !== null && !frame.shows(time))) return [];
  const hasRoomUnder = value - frame.low > LABEL_HEIGHT * (frame.high - frame.low);
  const text = element("span", hasRoomUnder && Boolean(isFalling) === (time === null) ? "under" : "", label);
  const extent = time === null ? "" : frame.width - frame.x(time) < LIMIT_LABEL_PX ? "edge late" : "edge";
  return [frame.place(element("div", `limit ${extent}`, text), time, value)];
}

function meanMark(frame, mean, from, to) {
  if (mean?.value == null) return [];
  const marks = frame.stretch("mean", from, to, element("span", "", `mean ${mean.text}`));
  return marks.map((mark) => frame.place(mark, null, mean.value));
}

// Long labels go inside the plot, where they have room even on a phone.
function categoryMarks(frame, labels) {
  const className = labels.every((label) => label.length <= AXIS_CHARS) ? "category short" : "category";
  return labels.map((label, lane) => frame.place(element("div", className, label), null, lane));
}

// A triangle wherever a reading leaves the scale, and the furthest one's value on each side.
function offScaleMarks(frame, series, indices) {
  return [
    ["high", "▲", 1, frame.high],
    ["low", "▼", -1, frame.low],
  ].flatMap(([side, sign, way, edge]) => {
    const beyond = (index) => (series.values[index] === null ? 0 : way * (series.values[index] - edge));
    const furthestFirst = indices.filter((index) => beyond(index) > 0).sort((a, b) => beyond(b) - beyond(a));
    const taken = new Set();
    return furthestFirst
      .flatMap((index, rank) => {
        const x = frame.x(series.times[index]);
        const slot = Math.round(x / OFF_SCALE_APART_PX);
        if (taken.has(slot)) return [];
        taken.add(slot);
        const mark = element("div", `off-scale ${side} ${x > frame.width / 2 ? "late" : ""}`, sign);
        if (!rank) mark.append(element("span", "", String(Number(series.values[index].toPrecision(5)))));
        return [frame.place(mark, series.times[index])];
      })
      .reverse();
  });
}

// Where the zoom is deeper than what the page has kept.
function thinnedMarks(frame, series, indices) {
  const runs = [];
  for (const index of indices.filter((each) => series.thinned[each + 1] || series.thinned[each])) {
    const [from, to] = [series.times[index], series.times[index + 1] ?? series.times[index]];
    if (!series.thinned[index + 1] || frame.x(to) - frame.x(from) < THINNED_APART_PX) continue;
    if (runs.length && frame.x(from) - frame.x(runs.at(-1)[1]) < THINNED_LABEL_PX / 4) runs.at(-1)[1] = to;
    else runs.push([from, to]);
  }
  const wide = runs.filter(([from, to]) => frame.x(to) - frame.x(from) >= THINNED_LABEL_PX);
  return wide.flatMap(([from, to]) =>
    frame.stretch("thinned", from, to, element("span", "", "only highs and lows kept")),
  );
}

function cursorMarks(frame, time, value) {
  if (!frame.shows(time)) return [];
  const line = frame.place(element("div", "cursor"), time);
  return value === null ? [line] : [line, frame.place(element("div", "dot"), time, value)];
}
