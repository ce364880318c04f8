"use strict";

const OPEN_INPUTS = 6;
const MOST_PARTS = 8;
const MOST_RIVALS = 3;
const DAY_MS = 86400000;

const panel = document.querySelector(".what-if");
const model = JSON.parse(panel.querySelector("script").textContent);
const form = panel.querySelector("form");

function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}
const named = (text) => element("bdi", {}, text);
const total = (xs) => xs.reduce((a, b) => a + b, 0);

// Each kind of input gives its controls, and a function that reads them. A blank is null.
const CONTROLS = {
  level({ levels, start }) {
    const options = [...levels, null].map((level) => element("option", { defaultSelected: level === start }, level ?? "(blank)"));
    const list = element("select", {}, ...options);
    return [[list], () => levels[list.selectedIndex] ?? null];
  },
  text() {
    const box = element("input", { type: "text", dir: "auto" });
    return [[box], () => box.value || null];
  },
  date({ start, whole }) {
    const shown = start === null ? "" : new Date(Math.round(start * DAY_MS)).toISOString().slice(0, whole ? 10 : 16);
    const box = element("input", { type: whole ? "date" : "datetime-local", defaultValue: shown });
    return [[box], () => (box.value ? box.valueAsNumber / DAY_MS : null)];
  },
  number({ name, start, slider: [low, high], whole }) {
    const fine = 10 ** Math.floor(Math.log10((high - low || 1) / 30));
    const step = whole ? Math.max(fine, 1) : fine;
    const [min, max] = [Math.ceil(low / step - 1e-9), Math.floor(high / step + 1e-9)].map((k) => (k * step).toPrecision(15));
    const slider = element("input", { type: "range", min, max, step, defaultValue: start ?? min, ariaLabel: `${name}, slider` });
    const box = element("input", { type: "number", step: "any", defaultValue: start === null ? "" : Number(start.toPrecision(12)) });
    slider.addEventListener("input", () => (box.value = slider.value));
    box.addEventListener("input", () => (slider.value = box.value));
    return [[slider, box], () => (box.value === "" ? null : box.valueAsNumber)];
  },
};

const readers = model.inputs.map((input, i) => {
  const [controls, read] = CONTROLS[input.kind](input);
  const label = element("label", { htmlFor: (controls.at(-1).id = `what-if-${i}`) }, named(input.name));
  const list = form.querySelectorAll(".inputs")[i < OPEN_INPUTS ? 0 : 1];
  list.append(element("div", { className: "input" }, label, ...controls));
  return read;
});
form.querySelector("details").hidden = readers.length <= OPEN_INPUTS;

function figure(value, digits = 4) {
  const size = Math.abs(value);
  const style = size >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  const notation = size >= 1e15 || (size > 0 && size < 1e-6) ? "scientific" : "standard";
  return value.toLocaleString("en", { ...style, notation }).replace("-", "−");
}
const chance = (p) => (p < 0.001 ? "under 0.1%" : p > 0.999 ? "over 99.9%" : `${(100 * p).toFixed(1)}%`);

// How much each output's score counts toward the class's log odds, as in model/scale.py.
function weights(explained, moves) {
  if (model.weights) return model.weights;
  const own = model.outputs.indexOf(explained);
  if (model.base.length === 1) return [own === 1 ? 1 : -1];
  if (model.scale === "score") return model.base.map((_, k) => Number(k === own));
  const logShares = (scores) => {
    const others = scores.map((score, k) => (k === own ? -Infinity : score));
    const top = Math.max(...others);
    return others.map((score) => score - top - Math.log(total(others.map((s) => Math.exp(s - top)))));
  };
  const before = logShares(model.base);
  const after = logShares(model.base.map((score, k) => score + total(moves.map((move) => move[k]))));
  const means = before.map((a, k) => {
    const gap = Math.max(Math.abs(after[k] - a), 1e-300);
    return k === own ? 0 : (Math.exp(Math.max(a, after[k])) * -Math.expm1(-gap)) / gap;
  });
  return means.map((mean, k) => Number(k === own) - mean / total(means));
}

function answer(predicted, explained) {
  if (Number.isNaN(predicted[0])) return ["There is no prediction for a blank or negative exposure."];
  if (!model.classes.length) {
    const [first, ...more] = model.answers.map(([name, k]) => [named(name), `: ${(model.chances ? chance : figure)(predicted[k])}`]);
    return [...first, ...more.map((line) => element("div", { className: "note" }, ...line))];
  }
  if (model.scale === "score") return ["Predicted: ", named(model.classes[predicted.indexOf(Math.max(...predicted))])];
  const rivals = [...predicted.keys()].filter((k) => k !== explained && predicted[k] >= 0.001);
  const others = rivals.sort((a, b) => predicted[b] - predicted[a]).slice(0, MOST_RIVALS);
  const told = (k) => ["“", named(model.classes[k]), `”: ${chance(predicted[k])}`];
  return ["Chance of ", ...told(explained), ...others.map((k) => element("div", { className: "note" }, ...told(k)))];
}

function bars(parts) {
  parts.sort((a, b) => Math.abs(b.value) - Math.abs(a.value));
  const rest = parts.length > MOST_PARTS ? parts.splice(MOST_PARTS - 1) : [];
  if (rest.length) parts.push({ columns: [`${rest.length} smaller parts`], value: total(rest.map((part) => part.value)) });
  const reach = Math.max(...parts.map((part) => Math.abs(part.value))) || 1;
  return parts.flatMap(({ columns, value }) => {
    const length = (50 * Math.abs(value)) / reach;
    const style = `width:${length}%;margin-left:${value < 0 ? 50 - length : 50}%;background:${value < 0 ? "var(--blue)" : "#e69f00"}`;
    const change = ["log", "logit"].includes(model.scale)
      ? `× ${figure(Math.exp(value), 3)}`
      : `${value < 0 ? "−" : "+"} ${figure(Math.abs(value), 3)}`;
    const label = element("span", {}, ...columns.flatMap((name, i) => [i ? (i < columns.length - 1 ? ", " : " and ") : "", named(name)]));
    return [label, element("div", { style }), element("data", { value }, change)];
  });
}

function cautions(row, predicted) {
  const outside = model.inputs.filter(({ name, range }) => {
    const value = row.get(name);
    return range && value !== null && (value < range[0] || value > range[1]);
  });
  const held = !model.classes.length && model.limits.includes(predicted[0]);
  return [
    ...outside.flatMap(({ name }) => [named(name), " is outside the training range, where the model is untested. "]),
    ...(held ? ["The prediction is held at its limit."] : []),
  ];
}

function update() {
  const row = new Map(model.inputs.map(({ name }, i) => [name, readers[i]()]));
  const values = evaluate(model.nodes, row, model.punctuation);
  const predicted = values[model.prediction];
  const explained = model.explained ?? predicted.indexOf(Math.max(...predicted));
  const moves = model.parts.map(({ node, mean }) => mean.map((m, k) => (values[node][k] ?? values[node][0]) - m));
  const counts = weights(explained, moves);
  const parts = model.parts.map(({ columns }, j) => ({ columns, value: total(moves[j].map((move, k) => move * counts[k])) }));

  const [output, warning, note, list] = panel.querySelector(".answer").children;
  output.replaceChildren(...answer(predicted, explained));
  output.dataset.prediction = JSON.stringify(predicted);
  warning.replaceChildren(...cautions(row, predicted));
  warning.hidden = !warning.textContent;
  const subject = model.classes.length ? model.classes[explained] : model.target;
  const moved = { logit: "multiplies the odds of", log: "multiplies", score: "adds to the score of" }[model.scale];
  note.replaceChildren(`Against its average effect, each value ${moved ?? "adds to"} “`, named(subject), "”:");
  note.hidden = !model.bars;
  list.replaceChildren(...(Number.isNaN(predicted[0]) || !model.bars ? [] : bars(parts)));
}

form.addEventListener("input", update);
form.addEventListener("reset", () => setTimeout(update));
form.addEventListener("submit", (event) => event.preventDefault());
update();
