// Joins the page's parts: its charts, the way from an alarm to its signals, the filter and the tables.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);

function sortBy(heading) {
  const table = heading.closest("table");
  const numeric = heading.classList.contains("n");
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : numeric;
  const key = (row) => row.cells[heading.cellIndex].dataset.value ?? row.cells[heading.cellIndex].textContent;
  const compare = (a, b) => (numeric ? key(a) - key(b) : key(a).localeCompare(key(b)));
  table.querySelectorAll("th").forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const body = table.tBodies[0];
  body.append(...[...body.rows].sort((a, b) => (descending ? compare(b, a) : compare(a, b))));
}

const data = await unpack(byId("data").textContent);
const series = data.series.map(withTimes);
const clock = new Clock(data.zone);
const charts = new Map(); // by their figures

const onScreen = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      charts.get(target).isVisible = isIntersecting;
      if (isIntersecting) charts.get(target).draw();
    }
  },
  { rootMargin: "300px" },
);

function addCharts(root, timeline, alarm = null) {
  for (const figure of all(".chart", root)) {
    charts.set(figure, new Chart(figure, series[figure.dataset.series], timeline, alarm));
    timeline.add(charts.get(figure));
    onScreen.observe(figure);
  }
  all("[data-action]", root).forEach((button) => (button.onclick = () => timeline.act(button.dataset.action)));
}

const signals = new Timeline(clock, null, () => {
  const { range } = signals;
  byId("range").textContent = range ? `${clock.when(range[0])} to ${clock.when(range[1])}` : "";
});

// `rank` gives a signal's place, or -1 to hide it.
function showSignals(rank) {
  for (const section of all(".signal")) {
    section.hidden = rank(section) < 0;
    section.style.order = rank(section);
  }
  const isNarrowed = all(".signal").some((section) => section.hidden);
  all("#charts article").forEach((each) => (each.hidden = isNarrowed && !each.querySelector(".signal:not([hidden])")));
}

function focusOn(moment) {
  byId("charts").classList.toggle("focused", Boolean(moment));
  byId("focus").hidden = !moment;
  Object.assign(signals, { moment, cursor: null });
}

function filterSignals() {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  focusOn(null);
  showSignals((section) => (words.every((word) => section.dataset.name.toLowerCase().includes(word)) ? 0 : -1));
  all(".index a").forEach((link) => (link.parentElement.hidden = byId(link.hash.slice(1)).hidden));
  byId("no-match").hidden = !byId("filter").value || all(".index li").some((item) => !item.hidden);
  signals.show(signals.range);
}

function showMoment(moment, card) {
  focusOn(moment);
  showSignals((section) => moment.signals.indexOf(Number(section.querySelector(".chart")?.dataset.series)));
  byId("back").href = `#${card.id}`;
  signals.show(moment.window);
}

for (const card of all("[data-alarm]")) {
  const alarm = data.alarms[card.dataset.alarm];
  alarm.moments.forEach((moment, index) => (moment.label = index ? "joined" : "raised"));
  addCharts(card, new Timeline(clock, alarm.moments[0]), alarm);
  all("[data-moment]", card).forEach(
    (link) => (link.onclick = () => showMoment(alarm.moments[link.dataset.moment], card)),
  );
}
if (byId("charts")) {
  addCharts(byId("charts"), signals);
  byId("filter").oninput = filterSignals;
  for (const link of all("#unfocus, .index a, .streams a")) {
    link.addEventListener("click", () => {
      if (!link.closest(".index")) byId("filter").value = "";
      filterSignals();
    });
  }
}
all(".sortable th:has(button)").forEach((heading) => (heading.onclick = () => sortBy(heading)));

const redraw = () => charts.forEach((chart) => chart.isVisible && chart.draw());
addEventListener("resize", redraw);
addEventListener("beforeprint", () => charts.forEach((chart) => chart.draw()));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
byId("scriptless").remove();
