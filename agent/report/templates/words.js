// Times and readings in words. With no zone, a time is the number of a row.

const DAY_S = 86400;
const AXIS_CHARS = 7;

class Clock {
  constructor(zone) {
    this.zone = zone;
    const format = (options) => {
      const { format } = new Intl.DateTimeFormat("en-GB", { timeZone: zone ?? "UTC", hourCycle: "h23", ...options });
      return (time) => format(Math.round(time * 1000)).replace(",", "");
    };
    this.year = format({ year: "numeric" });
    this.month = format({ month: "short" });
    this.date = format({ day: "numeric", month: "short" });
    this.day = format({ weekday: "short", day: "numeric", month: "short" });
    this.minute = format({ hour: "2-digit", minute: "2-digit" });
    this.second = format({ hour: "2-digit", minute: "2-digit", second: "2-digit" });
  }

  when(time) {
    return this.zone ? `${this.day(time)} ${this.second(time)}` : `row ${Math.round(time).toLocaleString("en")}`;
  }

  // Two lines each. The second has the day or the year, wherever that changes, and at the first tick if there is room.
  ticks(times, step) {
    if (!this.zone) return times.map((row) => (Number.isInteger(row) ? row.toLocaleString("en") : ""));
    const [upper, lower] =
      step >= 360 * DAY_S
        ? [this.year, () => ""]
        : step >= 28 * DAY_S
          ? [this.month, this.year]
          : step >= DAY_S
            ? [step < 7 * DAY_S ? this.day : this.date, this.year]
            : [step >= 60 ? this.minute : this.second, this.day];
    const below = times.map(lower);
    const isNew = (index) => (index ? below[index] !== below[index - 1] : (below[1] ?? below[0]) === below[0]);
    return times.map((time, index) => `${upper(time)}\n${isNew(index) ? below[index] : ""}`);
  }
}

function amount(series, value) {
  return series.labels ? series.labels[value] : `${value} ${series.unit}`.trim();
}

function axisNumber(value) {
  const plain = String(Number(value.toPrecision(10)));
  const short = value
    .toExponential()
    .replace(/(\.\d{3})\d+/, "$1")
    .replace("+", "");
  return plain.length <= AXIS_CHARS || Number(short) !== Number(plain) ? plain : short;
}

// Text goes in as text, never as markup.
function element(tag, className = "", ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function readingWords(series, index, clock, time) {
  if (index < 0 || series.values[index] === null) return [`${clock.when(time)} · no reading`];
  const words = [`${clock.when(series.times[index])} · `, element("b", "", amount(series, series.values[index]))];
  const band = bandAt(series, index)?.map((edge) => rounded(edge, series));
  if (series.isDerived) return band ? [...words, ` · limit ±${series.spread[index]}`] : words;
  if (series.expected[index] !== null) words.push(` · expected ${series.expected[index]}`);
  return band ? [...words, ` (${band[0]} to ${band[1]})`] : words;
}

function rangeWords(series, indices) {
  const values = indices.map((index) => series.values[index]).filter((value) => value !== null);
  if (!values.length) return "no reading";
  if (series.labels) return new Set(values).size > 1 ? `${new Set(values).size} states` : amount(series, values[0]);
  const [low, high] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  return low === high ? amount(series, low) : `${low} to ${amount(series, high)}`;
}
