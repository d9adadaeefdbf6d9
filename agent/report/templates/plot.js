// The part of a chart that uPlot draws: the axes, the band and the lines.

const AXIS_PX = { left: 54, bottom: 34, top: 15, right: 14 };
const HALF_LABEL_PX = 34;
const FONT = "11px system-ui, sans-serif";

// A function, which uPlot calls at each drawing, so that a chart follows a change to dark mode.
function colour(name, alpha = "") {
  return () => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`) + alpha;
}

function axes(chart) {
  const { labels } = chart.series;
  const grid = { stroke: colour("muted", "26"), width: 1 };
  const common = { font: FONT, stroke: colour("muted"), grid, ticks: { show: false }, gap: 3 };
  const isWhole = (time) => chart.frame.width - chart.frame.x(time) > HALF_LABEL_PX - AXIS_PX.right;
  const time = {
    size: AXIS_PX.bottom,
    lineGap: 1.2,
    space: (_plot, _axis, from, to) => (to - from > 2 * DAY_S ? 72 : 56), // a date is wider than a time of day
    values: (_plot, ticks, _axis, _space, step) => chart.timeline.clock.ticks(ticks.filter(isWhole), step),
  };
  const numbers = {
    space: (_plot, _axis, _low, _high, height) => Math.min(height / 4.2, 30), // so that any range has two ticks
    values: (_plot, ticks) => ticks.map(axisNumber),
  };
  const lanes = { splits: () => [...labels.keys()], values: () => [] };
  return [
    { ...common, ...time },
    { ...common, size: AXIS_PX.left, ...(labels ? lanes : numbers) },
  ];
}

function newPlot(chart, size) {
  const { series } = chart;
  const { zone } = chart.timeline.clock;
  const line = { paths: uPlot.paths.stepped({ align: 1, alignGaps: 0 }), points: { show: false } };
  const dots = { show: false, size: 4, fill: colour("line"), filter: () => loneIndices(series) };
  const options = {
    ...size,
    padding: [AXIS_PX.top, AXIS_PX.right, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    tzDate: (time) => uPlot.tzDate(new Date(time * 1000), zone ?? "UTC"),
    scales: { x: { time: Boolean(zone), auto: false }, y: { auto: false } },
    axes: axes(chart),
    series: [
      {},
      { ...line, stroke: "transparent" },
      { ...line, stroke: "transparent" },
      { ...line, stroke: colour("band"), width: 1, show: chart.alarm?.beside === "difference" },
      { ...line, stroke: colour("line"), width: 1.2, points: dots },
    ],
    bands: [{ series: [1, 2], fill: () => colour("band", chart.showsBand ? "55" : "00")() }],
  };
  const [low, high] = [0, 1].map((side) => series.times.map((_, index) => bandAt(series, index)?.[side] ?? null));
  // The last reading holds to the end.
  const times = [...series.times, Math.max(series.whole[1], series.times.at(-1))];
  const held = [high, low, series.expected, series.values].map((numbers) => [...numbers, numbers.at(-1)]);
  return new uPlot(options, [times, ...held], chart.box);
}
