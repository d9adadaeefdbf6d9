// One series on a timeline. It is drawn only while it is on the screen, since a page may have hundreds.

const LANE_PX = 24;
const SNAP_PX = 10;
const SCORE_RANGE = [-0.2, 3.3];
const MARGINS = 5; // a magnified chart reaches this many times as far from the limit as the breach does

class Chart {
  // `alarm` is that of the close-up, if the chart is part of one.
  constructor(figure, series, timeline, alarm = null) {
    this.view = figure.dataset.view;
    const judged = alarm ? asJudged(series, alarm, this.view) : series;
    this.series = { difference: differences, jumps }[this.view]?.(judged) ?? judged;
    this.shift = this.view === "earlier" ? alarm.earlier : 0;
    this.box = figure.querySelector(".plot");
    this.readout = figure.querySelector("output");
    Object.assign(this, { timeline, alarm, isVisible: false });
    const lanes = series.labels?.length;
    if (lanes) this.box.style.height = `${(lanes + 1) * LANE_PX + AXIS_PX.top + AXIS_PX.bottom}px`;
  }

  // On the timeline, from which a chart of earlier days is shifted.
  get range() {
    return this.timeline.range ?? this.series.whole;
  }

  draw() {
    const { series, box } = this;
    if (!box.clientWidth) return;
    const times = this.range.map((time) => time - this.shift);
    this.indices = indicesIn(series, times);
    const values = this.valueRange();
    this.showsBand = ["suspect", "difference"].includes(this.view) || !isFlooding(series, this.indices, values);
    const size = { width: box.clientWidth, height: box.clientHeight };
    this.frame = new Frame(times, values, size.width - AXIS_PX.left - AXIS_PX.right);
    if (!this.plot) {
      this.plot = newPlot(this, size);
      const layers = [this.plot.under, this.plot.over, this.plot.over];
      [this.under, this.over, this.cursor] = layers.map((layer) => layer.appendChild(element("div", "marks")));
    }
    this.plot.batch(() => {
      this.plot.setSize(size);
      this.plot.setScale("x", { min: times[0], max: times[1] });
      this.plot.setScale("y", { min: values[0], max: values[1] });
    });
    this.under.replaceChildren(...this.shading());
    this.over.replaceChildren(...this.marks());
    this.showCursor();
  }

  // The limit that the alarm quotes, if this chart is in its units.
  get limit() {
    const { level, edge, jump } = this.alarm ?? {};
    return { score: 1, suspect: level ?? edge, magnified: level, jumps: jump }[this.view] ?? null;
  }

  valueRange() {
    const { series, alarm, view } = this;
    if (series.labels) return [-0.3, series.labels.length];
    if (view === "score") return SCORE_RANGE;
    if (view === "magnified") return [-MARGINS, MARGINS].map((margins) => alarm.level + margins * alarm.margin);
    // A day and the day that it is compared with share a scale.
    const shifts = alarm?.earlier && view !== "named" ? [0, alarm.earlier] : [0];
    const indices = shifts.flatMap((shift) =>
      indicesIn(
        series,
        this.range.map((time) => time - shift),
      ),
    );
    const raised = alarm?.moments[0].raised;
    if (!(raised >= this.range[0] && raised <= this.range[1])) return valueRange(series, indices, indices, []);
    // What follows the raising must not flatten the breach.
    const at = indexAt(series, raised);
    const band = view === "difference" ? (bandAt(series, at) ?? []) : [];
    const needed = [series.values[at], series.expected[at], this.limit, ...band].filter((value) => value != null);
    const breaches = shifts.flatMap((shift) => indicesIn(series, [alarm.moments[0].since - shift, raised - shift]));
    return valueRange(series, indices, shifts.length > 1 ? breaches : indices.filter((index) => index <= at), needed);
  }

  shading() {
    const { frame, series, alarm } = this;
    if (!alarm)
      return [...frame.stretch("warmup", series.whole[0], series.warmedUp), ...alarmShading(frame, series.spans)];
    const { since, raised } = this.timeline.moment;
    if (this.shift) return frame.stretch("same-hours", since - this.shift, raised - this.shift);
    return alarmShading(frame, [[since, raised, alarm.cleared]]);
  }

  marks() {
    const { frame, series, alarm, indices } = this;
    const { moment } = this.timeline;
    const edgeTime = this.view === "suspect" && alarm.edge != null ? moment.raised : null;
    const isFalling = alarm && series.values[indexAt(series, alarm.quoted)] < this.limit;
    const breach = alarm && [moment.since - this.shift, moment.raised - this.shift];
    const isEmpty = indices.every((index) => series.values[index] === null);
    return [
      ...(series.labels ? categoryMarks(frame, series.labels) : offScaleMarks(frame, series, indices)),
      ...thinnedMarks(frame, series, indices),
      ...(moment && !this.shift ? raisedMark(frame, moment.raised, moment.label) : []),
      ...(alarm?.means && this.view !== "named" ? meanMark(frame, alarm.means[this.shift ? 1 : 0], ...breach) : []),
      ...limitMark(frame, this.limit, `limit ${alarm?.limit ?? ""}`, edgeTime, isFalling),
      ...(isEmpty ? [element("div", "empty", "no reading in this time")] : []),
    ];
  }

  showCursor() {
    const { series, frame, timeline } = this;
    if (!frame) return;
    const at = timeline.cursor ?? this.alarm?.quoted ?? timeline.moment?.raised ?? null;
    const time = at - this.shift;
    if (at === null || !frame.shows(time)) {
      this.cursor.replaceChildren();
      this.readout.replaceChildren(rangeWords(series, this.indices));
      return;
    }
    const index = time > series.whole[1] + INSTANT_S ? -1 : indexAt(series, time);
    const hasLevel = this.view === "suspect" && this.alarm.level != null;
    const level = hasLevel ? [this.alarm.usual && ` · usual ${this.alarm.usual}`, ` · limit ${this.alarm.limit}`] : [];
    this.cursor.replaceChildren(...cursorMarks(frame, time, series.values[index] ?? null));
    this.readout.replaceChildren(...readingWords(series, index, timeline.clock, time), ...level);
  }

  // The time on the timeline that is under a pointer.
  timeAt(clientX) {
    const share = (clientX - this.box.getBoundingClientRect().left - AXIS_PX.left) / this.frame.width;
    const [from, to] = this.range;
    return from + Math.min(Math.max(share, 0), 1) * (to - from);
  }

  // Of the readings near a pointer, that which is nearest, so that a peak is easy to hit.
  readingNear({ clientX, clientY }) {
    const { series, frame } = this;
    const time = this.timeAt(clientX) - this.shift;
    const { top, height } = this.over.getBoundingClientRect();
    const y = (value) => top + height * Math.min(Math.max((frame.high - value) / (frame.high - frame.low), 0), 1);
    const dx = (index) => Math.abs(frame.x(series.times[index]) - frame.x(time));
    const distance = (index) => dx(index) + Math.abs(y(series.values[index]) - clientY) / SNAP_PX;
    const near = this.indices.filter(
      (i) => series.values[i] !== null && frame.shows(series.times[i]) && dx(i) <= SNAP_PX,
    );
    const best = near.reduce((a, b) => (distance(b) < distance(a) ? b : a), near[0]);
    return (series.times[best] ?? time) + this.shift;
  }

  // The time of the reading that lies `count` readings from the cursor. Gaps and repeated times are passed over.
  readingAfter(count) {
    const { series, timeline } = this;
    const from = timeline.cursor ?? timeline.moment?.raised ?? (this.range[0] + this.range[1]) / 2;
    const times = [...new Set(series.times.filter((_, index) => series.values[index] !== null))];
    const index = indexAt({ times }, from - this.shift);
    const isBetween = count < 0 && series.values[indexAt(series, from - this.shift)] === null;
    return (times[Math.min(Math.max(index + count + isBetween, 0), times.length - 1)] ?? from) + this.shift;
  }

  select(from, to) {
    this.cursor.replaceChildren(...this.frame.stretch("selection", from - this.shift, to - this.shift));
  }
}
