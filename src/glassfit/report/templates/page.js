"use strict";

const CONFIG = {
  responsive: true,
  displaylogo: false,
  showSendToCloud: false,
  modeBarButtons: [["zoom2d", "resetScale2d", "toImage"]],
};
const WHOLE_PLAY_MS = 10000;

// Returns a function that draws the chart at a step: its fixed traces, then that step's.
function painter(chart) {
  const { data, layout, frames } = JSON.parse(chart.nextElementSibling.textContent);
  layout.font.size = 0.85 * parseFloat(getComputedStyle(chart).fontSize);
  return (step) => Plotly.react(chart, [...data, ...(frames[step] ?? [])], layout, CONFIG);
}

function connect(player) {
  const painters = [...player.querySelectorAll(".chart")].map(painter);
  const captions = JSON.parse(player.dataset.captions);
  const [button, slider, caption] = player.querySelectorAll("button, input, output");
  const pause = Math.min(900, Math.max(120, WHOLE_PLAY_MS / captions.length));
  let timer = null;

  function show(step) {
    slider.value = step;
    caption.textContent = slider.ariaValueText = captions[step];
    painters.forEach((paint) => paint(step));
  }
  function stop() {
    clearTimeout(timer);
    timer = null;
    button.textContent = "Play";
  }
  function advance() {
    show((slider.valueAsNumber + 1) % captions.length);
    button.textContent = "Pause";
    timer = setTimeout(advance, pause);
    if (slider.value === slider.max) stop();
  }

  button.addEventListener("click", () => (timer === null ? advance() : stop()));
  slider.addEventListener("input", () => {
    stop();
    show(slider.valueAsNumber);
  });
  // Left to itself, Tab shows the controls at the foot of the screen, and the figures below it.
  player.addEventListener("keyup", ({ key }) => key === "Tab" && player.scrollIntoView({ block: "nearest" }));
  show(slider.valueAsNumber);
}

document.querySelectorAll(".player").forEach(connect);
document.querySelectorAll(".chart:not(.player .chart)").forEach((chart) => painter(chart)(0));
// A chart that was drawn while folded away had no width to go by.
document.querySelectorAll("details").forEach((details) =>
  details.addEventListener("toggle", () => window.dispatchEvent(new Event("resize"))),
);
