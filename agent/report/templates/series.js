// A signal's readings, and what is worked out from them. A reading holds until the next.

const WILD_RANGES = 3; // a reading this many usual ranges away runs off the scale, so that it flattens no chart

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

// What a close-up shows of a signal. Before the raising, a row's band is that of the quickest check, and a
// slower one with a tighter limit may have fired. The other kinds of alarm have no use for the band.
function asJudged(series, alarm) {
  const none = series.times.map(() => null);
  if (!alarm.beside) return { ...series, expected: none, spread: none };
  if (alarm.beside === "jumps") return { ...series, spread: none };
  const { since, raised } = alarm.moments[0];
  const [first, last] = [indexAt(series, since), indexAt(series, raised)];
  return { ...series, spread: series.spread.map((own, i) => (i >= first && i < last ? series.spread[last] : own)) };
}

function rounded(value, series) {
  return Number(value.toFixed(series.decimals));
}

// The index of the reading that holds at `time`, or -1. An alarm's times are cut to the millisecond.
function indexAt({ times }, time) {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] <= time + 0.0015) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

function indicesIn(series, [from, to]) {
  const first = Math.max(indexAt(series, from), 0);
  return Array.from({ length: Math.max(indexAt(series, to) + 1 - first, 0) }, (_, index) => first + index);
}

function bandAt({ expected, spread }, index) {
  if (expected[index] === null || spread[index] === null) return null;
  return [expected[index] - spread[index], expected[index] + spread[index]];
}

function quantile(sorted, share) {
  return sorted[Math.round(share * (sorted.length - 1))];
}

// Room for the readings at `indices` and most of their band, and in any case for all that is `needed`.
function valueRange(series, indices, needed) {
  const sorted = (numbers) => Float64Array.from(numbers.filter((number) => number !== null)).sort();
  const values = sorted([...indices.map((index) => series.values[index]), ...needed]);
  if (!values.length) return [0, 1];
  const [first, last] = [quantile(values, 0.02), quantile(values, 0.98)];
  const reach = WILD_RANGES * (last - first) || Infinity;
  const tame = values.filter((value) => value >= first - reach && value <= last + reach);
  let [low, high] = [Math.min(tame[0], ...needed), Math.max(tame.at(-1), ...needed)];
  const edges = sorted(indices.flatMap((index) => bandAt(series, index) ?? []));
  if (edges.length) {
    const room = (high - low) / 4;
    low = Math.max(Math.min(low, quantile(edges, 0.03)), low - room);
    high = Math.min(Math.max(high, quantile(edges, 0.97)), high + room);
  }
  const margin = high - low > 1e-12 * Math.abs(high) ? 0.08 * (high - low) : Math.abs(high) / 20 || 0.5;
  return [low - margin, high + margin];
}
