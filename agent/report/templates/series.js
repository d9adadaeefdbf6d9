// A signal's readings, and what is worked out from them. A reading holds until the next.

const INSTANT_S = 0.0015; // an alarm's times are cut to the millisecond
const FLOODING = 0.6; // of a chart's range, for the half-width of a band
const WILD_RANGES = 1.5; // a reading this many usual ranges away runs off the scale, so that it flattens no chart

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function withTimes(series) {
  let ms = 0;
  const none = series.steps.map(() => null);
  const times = series.steps.map((step) => (ms += step) / 1000);
  return { ...series, times, expected: series.expected ?? none, spread: series.spread ?? none };
}

// The same readings as their distance from what was expected.
function differences(series) {
  const known = (index) => series.values[index] !== null && series.expected[index] !== null;
  const values = series.values.map((value, i) => (known(i) ? rounded(value - series.expected[i], series) : null));
  return { ...series, values, expected: values.map((value) => (value === null ? null : 0)), isDerived: true };
}

// The same readings as the size of each step between two.
function jumps(series) {
  const before = [null, ...series.values];
  const known = (index) => series.values[index] !== null && before[index] !== null;
  const values = series.values.map((value, i) => (known(i) ? rounded(Math.abs(value - before[i]), series) : null));
  return { ...series, values, expected: values.map(() => null), isDerived: true };
}

// What a close-up shows of a signal. Outside an alarm a row's band is that of the quickest check, but a
// slower one with a tighter limit may have fired. The other kinds of alarm have no use for the band.
function asJudged(series, alarm, view) {
  const none = series.times.map(() => null);
  if (!["difference", "jumps"].includes(alarm.beside)) return { ...series, expected: none, spread: none };
  if (alarm.beside === "jumps") return { ...series, spread: none };
  if (view === "named") return series;
  const [raised, cleared] = [indexAt(series, alarm.moments[0].raised), indexAt(series, alarm.cleared)];
  const fired = series.spread[raised] ?? null;
  return { ...series, spread: series.spread.map((own, i) => (i >= raised && i < cleared ? own : (fired ?? own))) };
}

function rounded(value, series) {
  return Number(value.toFixed(series.decimals));
}

// The index of the reading that holds at `time`, or -1.
function indexAt({ times }, time) {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] <= time + INSTANT_S) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

function indicesIn(series, [from, to]) {
  const first = Math.max(indexAt(series, from), 0);
  return Array.from({ length: Math.max(indexAt(series, to) + 1 - first, 0) }, (_, index) => first + index);
}

// Readings between two gaps, which make no line.
function loneIndices({ values }) {
  return [...values.keys()].filter((i) => values[i] !== null && values[i - 1] == null && values[i + 1] === null);
}

function bandAt({ expected, spread }, index) {
  if (expected[index] === null || spread[index] === null) return null;
  return [expected[index] - spread[index], expected[index] + spread[index]];
}

// A band that is wider than the readings' range would only paint the whole chart.
function isFlooding(series, indices, [low, high]) {
  return quantile(sorted(indices.map((index) => series.spread[index])), 0.5) > FLOODING * (high - low);
}

function sorted(numbers) {
  return Float64Array.from(numbers.filter((number) => number !== null)).sort();
}

function quantile(ascending, share) {
  return ascending[Math.round(share * (ascending.length - 1))];
}

// Room for the readings at `indices`, and in any case for all that is `needed`. Those at `usual` say what is wild.
function valueRange(series, indices, usual, needed) {
  const [values, usuals] = [indices, usual].map((some) => sorted([...some.map((i) => series.values[i]), ...needed]));
  if (!values.length) return [0, 1];
  const [first, last] = [Math.min(quantile(usuals, 0.02), ...needed), Math.max(quantile(usuals, 0.98), ...needed)];
  const reach = WILD_RANGES * (last - first) || Infinity;
  const tame = values.filter((value) => !(value < first - reach || value > last + reach));
  let [low, high] = [Math.min(tame[0], ...needed), Math.max(tame.at(-1), ...needed)];
  const edges = sorted(indices.flatMap((index) => bandAt(series, index) ?? []));
  if (edges.length && !isFlooding(series, indices, [low, high])) {
    const room = (high - low) / 4;
    low = Math.max(Math.min(low, quantile(edges, 0.03)), low - room);
    high = Math.min(Math.max(high, quantile(edges, 0.97)), high + room);
  }
  const margin = high - low > 1e-12 * Math.abs(high) ? 0.08 * (high - low) : Math.abs(high) / 20 || 0.5;
  return [low - margin, high + margin];
}
