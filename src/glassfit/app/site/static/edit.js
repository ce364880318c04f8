// Turns a click on a term's chart into a place or a level, and sends the edit of a pressed button.

import { ask, fieldsOf, kept, parsed, refresh, remembered } from "./app.js";

const form = document.getElementById("editor");
kept(form, (text, current) => {
  if (!text || !current) return;
  refresh(parsed(text));
  mark();
});

// The plot's labels stand in its padding.
function insideOf(plot) {
  const [box, style] = [plot.getBoundingClientRect(), getComputedStyle(plot)];
  const [left, top] = [box.left + parseFloat(style.paddingLeft), box.top + parseFloat(style.paddingTop)];
  return new DOMRect(left, top, box.right - parseFloat(style.paddingRight) - left, box.bottom - parseFloat(style.paddingBottom) - top);
}

// A round number that lies within about a fiftieth of the axis of the click.
function written({ kind, ends: [start, end] }, along) {
  if (kind === "date") return new Date(along).toISOString().slice(0, 10);
  if (kind === "log") return `${Number((10 ** along).toPrecision(2))}`;
  const step = 10 ** Math.floor(Math.log10(Math.abs(end - start) / 20));
  return `${Number((Math.round(along / step) * step).toPrecision(12))}`;
}

// Draws a line at each place that is chosen.
function mark() {
  const figure = form.querySelector("[data-clicks]");
  for (const line of form.querySelectorAll(".chosen")) line.remove();
  if (!figure || !form.elements.place) return;
  const { kind, ends: [start, end], domain: [first, last] } = JSON.parse(figure.dataset.clicks);
  for (const text of form.elements.place.value.replace(/,(?=\d{3}\b)/g, "").split(/[;\s]+/).filter(Boolean)) {
    const value = kind === "date" ? Date.parse(text) : kind === "log" ? Math.log10(text) : Number(text);
    const share = (value - start) / (end - start);
    if (!(share >= 0 && share <= 1)) continue;
    const [line, x] = [document.createElementNS("http://www.w3.org/2000/svg", "line"), `${100 * (first + (last - first) * share)}%`];
    for (const [name, given] of Object.entries({ class: "chosen", x1: x, x2: x, y2: "100%" })) line.setAttribute(name, given);
    figure.querySelector(".plot").append(line);
  }
}

form.addEventListener("click", (event) => {
  const plot = event.target.closest("[data-clicks] .plot");
  if (!plot) return;
  const [axis, box] = [JSON.parse(plot.closest("figure").dataset.clicks), insideOf(plot)];
  const share = axis.kind === "levels" ? (box.bottom - event.clientY) / box.height : (event.clientX - box.left) / box.width;
  const [[start, end], [first, last]] = [axis.ends, axis.domain];
  const along = start + (end - start) * Math.min(1, Math.max(0, (share - first) / (last - first)));
  if (axis.kind === "levels") {
    for (const level of axis.rows[Math.round(along)] ?? []) {
      const tick = form.elements.namedItem(`level:${level}`);
      if (tick) tick.checked = !tick.checked;
    }
  } else {
    const { place } = form.elements;
    place.value = [event.shiftKey && place.value, written(axis, along)].filter(Boolean).join("; ");
  }
  mark();
  form.dispatchEvent(new Event("change"));
});
form.addEventListener("input", mark);

let busy = false;
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (busy) return;
  const [sent, action] = [fieldsOf(form), event.submitter.value];
  sent.set("action", action);
  busy = true;
  const response = await ask(form, form.dataset.keep + (action === "save" ? "/save" : ""), sent);
  busy = false;
  if (!response) return;
  remembered(`draft ${form.dataset.keep}`, null);
  if (action === "save") return location.assign(response.url);
  refresh(parsed(await response.text()), true);
  document.querySelector("#made ol")?.scrollIntoView({ block: "nearest" });
  mark();
});
mark();
