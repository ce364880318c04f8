// Paints points, and draws what the server fitted to them. A point is [x, y, colour, heldOut].

import { ask, latest, remembered } from "./app.js";

const COLOURS = [[0, 114, 178], [230, 159, 0], [0, 158, 115]];
const REACH = 0.03; // of the eraser, and between the points of a stroke
const [canvas, controls, step] = ["canvas", "controls", "step"].map((id) => document.getElementById(id));
const pen = canvas.getContext("2d");
const size = canvas.width;

const points = { classes: [], curve: [] };
let painted = 0;
let fit = null;
let cursor = [0.5, 0.5];

const task = () => controls.elements.task.value;
const learner = () => document.getElementById(`learner-${task()}`).selectedOptions[0];
const inside = (value) => Math.min(1, Math.max(0, value));
// Lehmer's generator, so that the first picture is always one that shows overfitting well.
let state = 1001;
const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
const noise = (spread) => spread * Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
const around = (x, y, radius, turn) => [x + radius * Math.cos(2 * Math.PI * turn), y + radius * Math.sin(2 * Math.PI * turn)];

// How many points, how much noise, and the place and colour of the nth, given a random t.
const STARTS = {
  moons: [120, 0.11, (n, t) => (n % 2 ? [...around(0.62, 0.56, 0.26, 0.5 + t / 2), 1] : [...around(0.38, 0.44, 0.26, t / 2), 0])],
  rings: [200, 0.05, (n, t) => [...around(0.5, 0.5, n % 2 ? 0.35 : 0.14, t), n % 2]],
  blobs: [180, 0.11, (n) => [...around(0.5, 0.5, 0.22, (n % 3) / 3), n % 3]],
  wave: [24, 0.07, (n, t) => [0.05 + 0.9 * t, 0.5 + 0.28 * Math.sin(8 * t), 0]],
  growth: [40, 0.03, (n, t) => [0.05 + 0.9 * t, 0.1 + 0.75 / (1 + Math.exp(6 - 11 * t)), 0]],
  nothing: [0],
};

function add(list, x, y, colour) {
  if (list.length < canvas.dataset.most) list.push([inside(x), inside(y), colour, painted++ % 4 === 3]);
}

function started(name) {
  const [count, spread, nth] = STARTS[name];
  const list = [];
  painted = 0;
  for (let n = 0; n < count; n++) {
    const [x, y, colour] = nth(Math.floor(n / 4), random()); // so each colour has test points
    add(list, x + noise(spread), y + noise(spread), colour);
  }
  return list;
}

function paint([x, y]) {
  const brush = controls.elements.brush.value;
  cursor = [x, y];
  if (brush === "eraser") points[task()] = points[task()].filter((p) => Math.hypot(p[0] - x, p[1] - y) > REACH);
  else add(points[task()], x, y, Number(brush));
  draw();
  refit();
}

function drawRegions(chances) {
  const cells = Math.sqrt(chances.length);
  const image = new ImageData(cells, cells);
  chances.forEach((cell, place) => {
    const [first, second] = [...cell].sort((a, b) => b - a);
    image.data.set([...COLOURS[cell.indexOf(first)], 20 + 80 * (first - second)], 4 * place);
  });
  const small = new OffscreenCanvas(cells, cells);
  small.getContext("2d").putImageData(image, 0, 0);
  pen.drawImage(small, 0, 0, size, size);
}

function drawCurve(heights) {
  pen.beginPath();
  heights.forEach((y, n) => pen.lineTo((size * n) / (heights.length - 1), size * (1 - Math.min(9, Math.max(-9, y)))));
  Object.assign(pen, { strokeStyle: `rgb(${COLOURS[1]})`, lineWidth: 7 }).stroke();
}

function drawPoint([x, y, colour, heldOut]) {
  const [across, down] = [size * x, size * (1 - y)];
  pen.beginPath();
  if (colour === 0) pen.arc(across, down, 10, 0, 2 * Math.PI);
  if (colour === 1) pen.rect(across - 9, down - 9, 18, 18);
  if (colour === 2) for (const turn of [0.75, 1 / 12, 5 / 12]) pen.lineTo(...around(across, down, 13, turn));
  pen.closePath();
  pen.lineWidth = 4;
  pen.strokeStyle = pen.fillStyle = `rgb(${COLOURS[colour]})`;
  pen.stroke();
  if (!heldOut) pen.fill();
}

function draw() {
  pen.clearRect(0, 0, size, size);
  if (fit) (Array.isArray(fit[0]) ? drawRegions : drawCurve)(fit);
  points[task()].forEach(drawPoint);
  if (!canvas.matches(":focus-visible")) return;
  pen.beginPath();
  pen.arc(size * cursor[0], size * (1 - cursor[1]), size * REACH, 0, 2 * Math.PI);
  Object.assign(pen, { strokeStyle: getComputedStyle(canvas).color, lineWidth: 4 }).stroke();
}

const refit = latest(async () => {
  const asked = { task: task(), learner: learner().value, step: step.valueAsNumber, points: points[task()] };
  remembered("playground", { ...asked, points, painted });
  const response = await ask(controls, "/playground", JSON.stringify(asked));
  const answer = response ? await response.json() : { fit: null, train: "–", test: "–" };
  if (asked.task !== task()) return;
  fit = answer.fit;
  for (const id of ["train", "test"]) document.getElementById(id).textContent = answer[id];
  draw();
});

function showSetting() {
  const { setting, values } = learner().dataset;
  step.ariaValueText = JSON.parse(values)[step.value];
  step.labels[0].textContent = `${setting}: ${step.ariaValueText}`;
  step.parentElement.hidden = !setting;
}

function showLearner() {
  step.max = JSON.parse(learner().dataset.values).length - 1;
  step.value = Math.ceil(step.max / 3);
}

function showTask() {
  for (const part of controls.querySelectorAll("[data-task]")) part.hidden = part.dataset.task !== task();
  controls.elements.brush.value = "0";
  fit = null;
}

function update() {
  showSetting();
  draw();
  refit();
}

controls.addEventListener("input", ({ target }) => {
  if (target.name === "brush") return;
  if (target.name === "task") showTask();
  if (target !== step) showLearner();
  update();
});
controls.addEventListener("click", ({ target }) => {
  if (!target.dataset.start) return;
  points[task()] = started(target.dataset.start);
  update();
});

const placeOf = (event) => [inside(event.offsetX / canvas.clientWidth), inside(1 - event.offsetY / canvas.clientHeight)];
canvas.addEventListener("pointerdown", (event) => paint(placeOf(event)));
canvas.addEventListener("pointermove", (event) => {
  const [x, y] = placeOf(event);
  if (event.buttons && Math.hypot(x - cursor[0], y - cursor[1]) > REACH) paint([x, y]);
});
canvas.addEventListener("keydown", (event) => {
  const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
  if (!move && event.key !== " " && event.key !== "Enter") return;
  event.preventDefault();
  if (!move) return paint(cursor);
  cursor = cursor.map((value, axis) => inside(value + REACH * move[axis]));
  draw();
});
for (const kind of ["focus", "blur"]) canvas.addEventListener(kind, draw);

const earlier = remembered("playground");
Object.assign(points, earlier?.points ?? { classes: started("moons"), curve: started("wave") });
if (earlier) {
  painted = earlier.painted;
  controls.elements.task.value = earlier.task;
  const list = document.getElementById(`learner-${task()}`);
  list.selectedIndex = Math.max(0, [...list.options].findIndex(({ value }) => value === earlier.learner));
}
showTask();
showLearner();
if (earlier) step.value = earlier.step;
update();
