// Every page works without this. It keeps live pages current and shows times in the reader's zone.

// A page that is slow to make is asked for less often, so that watching costs the host little.
const REST_PER_WORK = 15;
const TOAST_MILLIS = 5000;

const main = document.querySelector("main");
const toast = document.getElementById("toast");
const OFFLINE = "The host does not answer. Trying again…";
const DATE = new Intl.DateTimeFormat(undefined, {
  dateStyle: "medium",
  timeStyle: main.matches(".decision") ? "short" : "medium",
});

let timer;
let latestRequest = 0;

function localise(root) {
  for (const time of root.querySelectorAll("time")) {
    time.title = DATE.format(new Date(time.dateTime));
    if ("absolute" in time.dataset) time.textContent = time.title;
  }
}

// Changes `old` in place, so that focus, scrolling, selections and open menus survive. An element
// with an id is never turned into another, so a button cannot change its meaning under the focus.
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-keep")) return;
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

function morphChildren(old, fresh) {
  const named = new Map(Array.from(old.children, (child) => [child.id, child]));
  let next = old.firstChild;
  for (const wanted of Array.from(fresh.childNodes)) {
    const match = wanted.id ? named.get(wanted.id) : next;
    named.delete(wanted.id);
    if (match?.parentNode !== old || match.nodeName !== wanted.nodeName || match.id !== wanted.id) {
      old.insertBefore(wanted, next);
      continue;
    }
    while (next !== match) next = removeAndPass(next);
    morph(match, wanted);
    next = match.nextSibling;
  }
  while (next) next = removeAndPass(next);
}

function removeAndPass(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

async function refresh() {
  clearTimeout(timer);
  const request = ++latestRequest;
  const began = performance.now();
  const page = await load();
  if (request !== latestRequest) return;
  if (page) {
    localise(page);
    morph(main, page.querySelector("main"));
    document.title = page.title;
    if (toast.textContent === OFFLINE) toast.textContent = "";
  } else {
    toast.textContent = OFFLINE;
  }
  refreshLater((performance.now() - began) * REST_PER_WORK);
}

// Nothing if the host is away. If the session or the page is gone, the browser goes to see why.
async function load() {
  try {
    const response = await fetch(location.href);
    if (response.status >= 500 || response.status === 429) return null;
    if (response.redirected || !response.ok) location.reload();
    return new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    return null;
  }
}

function refreshLater(atLeast = 0) {
  if (!main.dataset.live || document.hidden) return;
  timer = setTimeout(refresh, Math.max(Number(main.dataset.live), Math.min(atLeast, 30_000)));
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (menu !== except) menu.open = false;
  }
}

document.addEventListener("visibilitychange", () => {
  if (main.dataset.live && !document.hidden) void refresh();
});

document.addEventListener("click", (event) => {
  closeMenus(event.target.closest(".menu"));
  const link = event.target.closest("a[data-swap]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.replaceState(null, "", link.getAttribute("href"));
  void refresh();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    document.querySelector(".menu[open] summary")?.focus();
    closeMenus();
  }
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

if (toast?.textContent) {
  const here = new URL(location.href);
  here.searchParams.delete("done");
  history.replaceState(null, "", here);
  setTimeout(() => (toast.textContent = ""), TOAST_MILLIS);
}

const selected = document.querySelector(".node[aria-current]");
if (selected) {
  const graph = selected.closest(".graph");
  const [inner, outer] = [selected.getBoundingClientRect(), graph.getBoundingClientRect()];
  graph.scrollBy(
    inner.x - outer.x - (outer.width - inner.width) / 2,
    inner.y - outer.y - (outer.height - inner.height) / 2,
  );
}

localise(document);
refreshLater();
