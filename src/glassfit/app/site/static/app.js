// The server renders every page. This sends forms without leaving one, and swaps in what changed.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
export const fieldsOf = (form) => new URLSearchParams(new FormData(form));

const trouble = document.getElementById("trouble");
const STOPPED = "The app has been stopped. Start it again as you did before, and this page will go on from where it is.";
const RESTARTED = "The app has been started again, with a new key. Open the whole address that it showed in this browser, and this page will go on from where it is.";

// Resolves once the app answers again, as it will after a restart.
let waiting = null;
function recovered() {
  waiting ??= new Promise((resolve) => {
    const timer = setInterval(async () => {
      const response = await fetch("/page.css").catch(() => null);
      trouble.textContent = !response ? STOPPED : response.ok ? "" : RESTARTED;
      if (!response?.ok) return;
      clearInterval(timer);
      waiting = null;
      resolve();
    }, 1000);
  });
  return waiting;
}

function tell(alert, message, remedies = []) {
  if (alert.firstChild?.data === message) return;
  const buttons = remedies.map(({ label, control, values }) => {
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: label });
    Object.assign(button.dataset, { control, values: JSON.stringify(values) });
    return button;
  });
  alert.replaceChildren(...(message ? [message, ...buttons] : []));
  if (message) alert.scrollIntoView({ block: "nearest" });
}

// The response, or null once the reason has been shown in `place`. It waits out a restart.
export async function ask(place, url, body) {
  const alert = place.querySelector(".alert") ?? trouble;
  const send = () => fetch(url, body === undefined ? {} : { method: "POST", body }).catch(() => null);
  place.ariaBusy = "true";
  let response = await send();
  if (!response || response.status === 401) {
    await recovered();
    response = await send();
  }
  place.ariaBusy = null;
  if (response?.ok) tell(alert, "");
  else {
    const refusal = await response?.json().catch(() => null);
    tell(alert, refusal?.detail ?? "That did not reach the app. Try it again.", refusal?.remedies);
  }
  return response?.ok ? response : null;
}

// The browser's storage may be full or switched off, and the pages work without it.
export function remembered(key, value) {
  try {
    if (value === undefined) return JSON.parse(localStorage.getItem(key));
    if (value === null) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(value));
  } catch {}
  return null;
}

function setControls(form, values) {
  for (const [name, value] of Object.entries(values)) {
    const control = form.elements.namedItem(name);
    if (control?.type === "checkbox") control.checked = Boolean(value);
    else if (control) {
      if (control.options && ![...control.options].some((option) => option.value === value)) control.add(new Option(value, value));
      control.value = value;
    }
  }
}

function reveal(form, name) {
  const found = form?.elements.namedItem(name);
  const control = found instanceof RadioNodeList ? [...found].find((one) => one.checked) : found;
  if (!control) return;
  for (let fold = control.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  control.focus();
}

// Sends a form to the app whenever it changes, and hands `use` the response. Until the app has it,
// what was typed waits in the browser, so that a reload or a restart loses none of it.
export function kept(form, use = () => {}, place = form) {
  const key = `draft ${form.dataset.keep}`;
  const note = () => {
    const unticked = all("[type=checkbox][name]:not(:checked)", form).map(({ name }) => [name, ""]);
    const typed = [...fieldsOf(form)].filter(([name]) => form.elements.namedItem(name).type !== "hidden");
    remembered(key, Object.fromEntries([...typed, ...unticked]));
  };
  const save = latest(async () => {
    const sent = fieldsOf(form);
    const response = await ask(place, form.dataset.keep, sent);
    const text = await response?.text();
    const current = `${sent}` === `${fieldsOf(form)}`;
    if (response && current) remembered(key, null);
    use(text, current);
  });
  form.addEventListener("input", note);
  form.addEventListener("change", () => (note(), save()));
  const draft = location.search.startsWith("?run=") ? null : remembered(key);
  if (draft) {
    setControls(form, draft);
    queueMicrotask(() => form.dispatchEvent(new Event("change")));
  }
  return save;
}

export const parsed = (text) => new DOMParser().parseFromString(text, "text/html");
const rendered = new Map(all("[data-live]").map((region) => [region.id, region.innerHTML]));

// Makes `shown` like `wanted` in place, so that a selection, or a click that is under way, survives.
function patch(shown, wanted) {
  if (!(shown instanceof Element) || shown.nodeName !== wanted.nodeName || shown.id !== wanted.id) {
    if (!shown.isEqualNode(wanted)) shown.replaceWith(wanted);
    return;
  }
  const state = shown.matches("input:not([type=file]), select") ? { value: wanted.value, checked: wanted.checked } : {};
  for (const name of shown.getAttributeNames()) if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of wanted.attributes) if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  const [before, after] = [[...shown.childNodes], [...wanted.childNodes]];
  after.forEach((node, place) => (before[place] ? patch(before[place], node) : shown.append(node)));
  for (const node of before.slice(after.length)) node.remove();
  for (const [name, value] of Object.entries(state)) if (shown[name] !== value) shown[name] = value;
}

// Updates the regions that the server now renders otherwise, and keeps the focus and what is open.
// With `every`, so are those that differ only by what has been typed into them.
export function refresh(page, every = false) {
  const focused = document.activeElement.id;
  for (const region of all("[data-live]", page)) {
    if ((!every && rendered.get(region.id) === region.innerHTML) || !document.getElementById(region.id)) continue;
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

async function sendFile(place, url, query, file) {
  const most = document.body.dataset.mostMb;
  query.set("name", file.name);
  if (file.size <= most * 1e6) return ask(place, `${url}?${query}`, file); // a browser would send it all first
  tell(place.querySelector(".alert") ?? trouble, `${file.name} is past the limit of ${most} MB. Save fewer rows or columns, or save the table as Parquet, which is smaller.`);
  return null;
}

// A file that is dropped on a page with no place for one becomes a new table.
let takeFiles = async ([file]) => {
  const response = file && (await sendFile(document.head, "/tables", new URLSearchParams(), file));
  if (response) location.assign(response.url);
};

function upload(form) {
  const [chooser, status, result] = ["[type=file]", "[data-status]", "[data-result]"].map((s) => form.querySelector(s));
  let file = null;
  const send = latest(async () => {
    status.textContent = `Reading ${file.name}…`;
    const response = await sendFile(form, form.action, fieldsOf(form), file);
    status.textContent = "";
    if (response?.redirected) location.assign(response.url);
    else if (response) {
      result.innerHTML = await response.text();
      result.firstElementChild?.scrollIntoView({ block: "nearest" });
    }
  });
  takeFiles = (files) => {
    file = files[0] ?? file;
    chooser.value = "";
    if (file) send();
  };
  if (form.dataset.keep) kept(form, undefined, document.head);
  form.addEventListener("change", () => takeFiles(chooser.files));
  form.addEventListener("submit", (event) => event.preventDefault());
}

// The whole page takes a drop, since a near miss would open the file in place of the app.
for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files") || event.target.matches?.("[data-beside]")) return;
    event.preventDefault();
    document.querySelector(".drop")?.classList.toggle("over", kind === "dragover");
    if (kind === "drop") takeFiles(event.dataTransfer.files);
  });
}
addEventListener("message", ({ source, data }) => {
  const ours = all("iframe").some((frame) => frame.contentWindow === source);
  if (ours && data.dropped?.[0] instanceof File) takeFiles(data.dropped);
});

function settings(form) {
  const save = kept(form, (text, current) => {
    if (text && current) refresh(parsed(text)); // else it would undo later edits
    if (location.search) history.replaceState(null, "", location.pathname); // these are now the latest
  });
  form.addEventListener("change", async ({ target }) => {
    for (const part of all("[data-question]")) part.hidden = part.dataset.question !== form.elements.command.value;
    if (!target.dataset.beside || !target.files.length) return;
    const response = await sendFile(form, `${form.dataset.keep}/beside`, new URLSearchParams(), target.files[0]);
    target.value = "";
    if (response) setControls(form, { [target.dataset.beside]: await response.json() });
    if (response) save();
  });
  document.getElementById("reading").addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.target.tagName !== "INPUT") return;
    event.preventDefault(); // here it means "read it so", not "run"
    save();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    form.elements.run.disabled = true;
    const response = await ask(form, form.action, fieldsOf(form));
    form.elements.run.disabled = false;
    if (!response) return;
    remembered(`draft ${form.dataset.keep}`, null);
    location.assign(response.url);
  });
  if (location.hash) reveal(form, decodeURIComponent(location.hash.slice(1)));
}

// A new frame, since loading the old one again would add a step to the browser's history.
function redraw() {
  for (const frame of all("iframe")) frame.replaceWith(frame.cloneNode());
}

// A form that is kept as it changes. Its answer, if it has a place for one, is shown.
function answered(form) {
  const result = form.querySelector("[data-result]");
  const save = kept(form, (text) => {
    if (result) result.innerHTML = text ?? "";
    if ("redraws" in form.dataset && text !== undefined) redraw();
  });
  form.addEventListener("submit", (event) => {
    if ("downloads" in form.dataset) return;
    event.preventDefault();
    save();
    if (document.activeElement === event.submitter) form.scrollIntoView(); // to the answer's reasons
  });
  if (result) save();
}

async function follow(place) {
  const response = await ask(place, location.pathname);
  if (!response) return;
  const page = parsed(await response.text());
  const running = page.querySelector("[data-running]");
  if (!running && place.dataset.running === "reload") return location.reload();
  refresh(page);
  if (running) setTimeout(follow, 500, place);
}

all("[data-upload]").forEach(upload);
all("[data-settings]").forEach(settings);
all("[data-case], [data-kept]").forEach(answered);
all("[data-running]").forEach(follow);
for (const form of all("[data-submit-on-change]")) form.addEventListener("change", () => form.submit());

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
document.addEventListener("click", async ({ target }) => {
  if ("back" in target.dataset) history.back();
  if (target.dataset.post && (await ask(target.form, target.dataset.post, ""))) location.reload();
  if (target.dataset.values && target.form) {
    const { form, dataset } = target; // the change may take the button away
    const values = JSON.parse(dataset.values);
    setControls(form, values);
    if (Object.keys(values).length) form.dispatchEvent(new Event("change"));
    if (dataset.control?.startsWith("use:")) form.elements.run.focus();
    else if (dataset.control) reveal(form, dataset.control);
  }
  if (!target.dataset.copy) return;
  await navigator.clipboard.writeText(document.getElementById(target.dataset.copy).textContent);
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy"), 1500);
});
// A page that Back brings out of the browser's memory may be out of date.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
// The cookie has the token now, so it can leave the address bar.
if (location.search.startsWith("?token=")) history.replaceState(null, "", location.pathname);
