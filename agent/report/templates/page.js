"use strict";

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

// The time and the height under the pointer, read off the plot's scales.
function describe(plot, event) {
  const box = plot.getBoundingClientRect();
  const along = (ends, share) => {
    const [low, high] = ends.split(" ").map(Number);
    return [low + share * (high - low), high - low];
  };
  const [time] = along(plot.dataset.time, (event.clientX - box.left) / box.width);
  const timeZone = plot.closest("article").dataset.zone;
  // Swedish dates are written as in ISO 8601.
  const when = timeZone ? new Date(time * 1000).toLocaleString("sv-SE", { timeZone }) : `row ${Math.round(time)}`;
  if (!plot.dataset.scale) return when;
  const [value, span] = along(plot.dataset.scale, (box.bottom - event.clientY) / box.height);
  return `${when} · ${value.toFixed(Math.min(Math.max(2 - Math.floor(Math.log10(span)), 0), 12))}`;
}

document.addEventListener("click", (event) => {
  const heading = event.target.closest(".sortable th");
  if (heading) sortBy(heading);
});

document.addEventListener("pointermove", (event) => {
  const readout = document.getElementById("readout");
  const plot = event.target.closest(".plot svg")?.parentElement;
  readout.hidden = !plot;
  if (!plot) return;
  readout.textContent = describe(plot, event);
  readout.style.left = `${Math.min(event.clientX + 12, innerWidth - readout.offsetWidth - 20)}px`;
  readout.style.top = `${event.clientY - 30}px`;
});
