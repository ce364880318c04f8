"use strict";

const WHOLE_PLAY_MS = 10000;

function connect(player) {
  const frames = [...player.querySelectorAll("[data-steps]")];
  const captions = JSON.parse(player.dataset.captions);
  const [button, slider, caption] = player.querySelectorAll("button, input, output");
  const pause = Math.min(900, Math.max(120, WHOLE_PLAY_MS / captions.length));
  let timer = null;

  function show(step) {
    slider.value = step;
    caption.textContent = slider.ariaValueText = captions[step];
    for (const frame of frames) {
      frame.classList.toggle("off", !frame.dataset.steps.split(" ").includes(String(step)));
    }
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
document.querySelectorAll(".scripted").forEach((part) => (part.hidden = false));

// For browsers whose style sheets cannot unfold <details> on paper.
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details:not([open])");
  folded.forEach((details) => (details.open = true));
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
});
