// The server renders every page. This sends forms without leaving one, and swaps in what changed.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const fieldsOf = (form) => new URLSearchParams(new FormData(form));

// The response, or null once the reason has been shown in `place`.
export async function ask(place, url, body) {
  const alert = place.querySelector(".alert");
  let message = "The app does not answer. Start it again with: glassfit app";
  place.ariaBusy = "true";
  try {
    const response = await fetch(url, body === undefined ? {} : { method: "POST", body });
    message = response.ok ? "" : (await response.json()).detail;
    return response.ok ? response : null;
  } catch {
    return null;
  } finally {
    place.ariaBusy = null;
    if (alert.textContent !== message) {
      alert.textContent = message;
      if (message) alert.scrollIntoView({ block: "nearest" });
    }
  }
}

const parsed = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");
const rendered = new Map(all("[data-live]").map((region) => [region.id, region.innerHTML]));

// Makes `shown` like `wanted` in place, so that a selection, or a click that is under way, survives.
function patch(shown, wanted) {
  if (!(shown instanceof Element) || shown.nodeName !== wanted.nodeName || shown.id !== wanted.id) {
    if (!shown.isEqualNode(wanted)) shown.replaceWith(wanted);
    return;
  }
  const state = shown.matches("input, select") ? { value: wanted.value, checked: wanted.checked } : {};
  for (const name of shown.getAttributeNames()) if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of wanted.attributes) if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  const [before, after] = [[...shown.childNodes], [...wanted.childNodes]];
  after.forEach((node, place) => (before[place] ? patch(before[place], node) : shown.append(node)));
  for (const node of before.slice(after.length)) node.remove();
  for (const [name, value] of Object.entries(state)) if (shown[name] !== value) shown[name] = value;
}

// Updates the regions that the server now renders otherwise, and keeps the focus and what is open.
function refresh(page) {
  const focused = document.activeElement.id;
  for (const region of all("[data-live]", page)) {
    if (rendered.get(region.id) === region.innerHTML) continue;
    rendered.set(region.id, region.innerHTML);
    for (const fold of all("details[id]", region)) fold.open = document.getElementById(fold.id)?.open ?? fold.open;
    patch(document.getElementById(region.id), region);
  }
  document.getElementById(focused)?.focus({ preventScroll: true });
}

// Runs `work` for the latest call only, and never twice at once.
export function latest(work) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await work();
      }
    } finally {
      running = false;
    }
  };
}

function upload(form) {
  const [chooser, zone, result] = ["[type=file]", ".drop", "[data-result]"].map((s) => form.querySelector(s));
  let file = null;
  const send = latest(async () => {
    const query = fieldsOf(form);
    query.set("name", file.name);
    result.textContent = `Reading ${file.name}…`;
    const tooLarge = file.size > form.dataset.upload * 1e6; // a browser would send it all first
    if (tooLarge) form.querySelector(".alert").textContent = `${file.name} is past the limit of ${form.dataset.upload} MB. The command line takes tables of any size.`;
    const response = tooLarge ? null : await ask(form, `${form.action}?${query}`, file);
    if (response?.redirected) location.assign(response.url);
    result.innerHTML = response && !response.redirected ? await response.text() : "";
  });
  const take = (files) => {
    file = files[0] ?? file;
    chooser.value = "";
    if (file) send();
  };
  form.addEventListener("change", () => take(chooser.files));
  form.addEventListener("submit", (event) => event.preventDefault());
  // The whole page takes the drop, since a near miss would open the file in place of the app.
  for (const kind of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(kind, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.toggle("over", kind === "dragover");
      if (kind === "drop") take(event.dataTransfer.files);
    });
  }
}

function settings(form) {
  const save = latest(async () => {
    const sent = fieldsOf(form);
    const response = await ask(form, form.dataset.settings, sent);
    const page = response && (await parsed(response));
    if (page && `${sent}` === `${fieldsOf(form)}`) refresh(page); // else it would undo later edits
  });
  form.addEventListener("change", () => {
    for (const part of all("[data-question]")) part.hidden = part.dataset.question !== form.elements.command.value;
    save();
  });
  document.getElementById("reading").addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.target.tagName !== "INPUT") return;
    event.preventDefault(); // here it means "read it so", not "run"
    save();
  });
  form.addEventListener("click", ({ target }) => {
    if (!target.dataset.leaveOut) return;
    for (const name of JSON.parse(target.dataset.leaveOut)) form.elements[`use:${name}`]?.click();
    form.elements.run.focus();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    form.elements.run.disabled = true;
    const response = await ask(form, form.action, fieldsOf(form));
    form.elements.run.disabled = false;
    if (response) location.assign(response.url);
  });
}

function tryCases(form) {
  const predict = latest(async () => {
    const response = await ask(form, form.action, fieldsOf(form));
    form.querySelector("[data-result]").innerHTML = response ? await response.text() : "";
  });
  form.addEventListener("change", predict);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    predict();
  });
  predict();
}

async function follow(place) {
  const response = await ask(place, location.pathname);
  const page = response && (await parsed(response));
  if (page && !page.querySelector("[data-running]")) return location.reload();
  if (page) refresh(page);
  setTimeout(follow, page ? 400 : 3000, place);
}

all("[data-upload]").forEach(upload);
all("[data-settings]").forEach(settings);
all("[data-case]").forEach(tryCases);
all("[data-running]").forEach(follow);

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
document.addEventListener("click", async ({ target }) => {
  if ("back" in target.dataset) history.back();
  if (!target.dataset.copy) return;
  await navigator.clipboard.writeText(document.getElementById(target.dataset.copy).textContent);
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy"), 1500);
});
// The cookie has the token now, so it can leave the address bar.
if (location.search.startsWith("?token=")) history.replaceState(null, "", location.pathname);
