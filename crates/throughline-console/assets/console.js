// Every page works without this. It keeps live pages current and shows times in the reader's zone.

// A page that is slow to make is asked for less often, so that watching costs the host little.
const REST_PER_WORK = 15;
const TOAST_MILLIS = 5000;
const PATIENCE_MILLIS = 30_000;

const main = document.querySelector("main");
const toast = document.getElementById("toast");
const notice = document.getElementById("notice");
const OFFLINE = "The host does not answer. Trying again…";
const FAILING = "The host cannot update this page just now. Trying again…";
const CROWDED = "Many pages are open with this key, so this one updates less often.";
const HELD = "This list has changed. It stays still while you use it.";
const ROW = ":is(tr, li)[id]";
const DATE = new Intl.DateTimeFormat(undefined, {
  dateStyle: "medium",
  timeStyle: main.matches(".decision") ? "short" : "medium",
});

let timer;
let latestRequest = 0;
// Why the latest request brought no page.
let trouble = "";
// The latest page, while some of it is held back.
let withheld;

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

function isInView(row) {
  const { top, bottom } = row.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

// The row that the reader may be about to press. A finger gives no warning, so on a touch screen
// that is the first in view which has a button.
function rowInUse() {
  const focused = main.querySelector(`${ROW}:has(:focus-visible)`);
  if (matchMedia("(hover: hover)").matches) return main.querySelector(`${ROW}:hover`) ?? focused;
  return focused ?? Array.from(main.querySelectorAll(`${ROW}:has(button)`)).find(isInView);
}

function rowIds(list) {
  return Array.from(list.children, (row) => row.id).join();
}

function dimmed(row) {
  const copy = row.cloneNode(true);
  copy.classList.add("gone");
  return copy;
}

// Gives the list in `page` the rows that `list` has, in their order. One that has left is dimmed.
// Returns whether that held a change back, or nothing if `page` has no such list.
function keepRows(list, page) {
  const rows = Array.from(list.children);
  const twins = rows.map((row) => page.getElementById(row.id));
  const fresh = page.getElementById(list.id) ?? twins.find(Boolean)?.parentNode;
  if (!fresh) return undefined;
  if (rowIds(list) === rowIds(fresh)) return false;
  fresh.replaceChildren(...rows.map((row, index) => twins[index] ?? dimmed(row)));
  return true;
}

// Shows `page`, but leaves `row` where it is on the screen, among the same neighbours.
function show(page, row) {
  const top = row?.getBoundingClientRect().top;
  const shown = page.cloneNode(true);
  const isHeld = row ? keepRows(row.parentNode, shown) : false;
  withheld = isHeld === false ? undefined : page;
  if (isHeld !== undefined) {
    morph(main, shown.querySelector("main"));
    document.title = page.title;
  }
  const drift = () => (document.getElementById(row.id)?.getBoundingClientRect().top ?? top) - top;
  if (row) {
    scrollBy(0, drift());
    // What lay above has changed by more than the page can scroll.
    if (Math.abs(drift()) >= 1) main.style.top = `${(parseFloat(main.style.top) || 0) - drift()}px`;
  }
  announce();
}

function announce() {
  const text = trouble || (withheld ? HELD : "");
  notice.hidden = !text;
  if (notice.firstChild.textContent !== text) notice.firstChild.textContent = text;
  notice.lastChild.hidden = text !== HELD;
}

async function refresh() {
  clearTimeout(timer);
  const request = ++latestRequest;
  const began = performance.now();
  const { page, problem = "", wait = 0 } = await load();
  if (request !== latestRequest) return;
  trouble = problem;
  if (page) {
    localise(page);
    show(page, rowInUse());
  } else {
    announce();
  }
  const rest = Math.min((performance.now() - began) * REST_PER_WORK, PATIENCE_MILLIS);
  refreshLater(page ? rest : wait);
}

// The page, or the problem. If the session or the page is gone, the browser goes to see why.
async function load() {
  try {
    const response = await fetch(location.href, {
      headers: { "Throughline-Live": "1" },
      signal: AbortSignal.timeout(PATIENCE_MILLIS),
    });
    if (response.status === 429) {
      // The jitter gives each of a key's pages its turn.
      const seconds = (Number(response.headers.get("Retry-After")) || 1) + Math.random();
      return { problem: CROWDED, wait: seconds * 1000 };
    }
    if (response.status >= 500) return { problem: FAILING, wait: 3000 };
    if (response.redirected || !response.ok) {
      location.reload();
      return {};
    }
    return { page: new DOMParser().parseFromString(await response.text(), "text/html") };
  } catch {
    return { problem: OFFLINE, wait: 3000 };
  }
}

function refreshLater(atLeast = 0) {
  if (!main.dataset.live || document.hidden) return;
  timer = setTimeout(refresh, Math.max(Number(main.dataset.live), atLeast));
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (menu !== except) menu.open = false;
  }
}

document.addEventListener("visibilitychange", () => {
  if (main.dataset.live && !document.hidden) void refresh();
});

for (const type of ["pointerover", "focusin"]) {
  document.addEventListener(type, () => {
    if (withheld && !rowInUse()) show(withheld);
  });
}

notice?.lastChild.addEventListener("click", () => withheld && show(withheld));

// A page that comes back from the browser's cache has forms that were sent already.
addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  const once = crypto.getRandomValues(new Uint32Array(4)).join("-");
  for (const field of document.getElementsByName("once")) field.value = once;
});

document.addEventListener("click", (event) => {
  // The second click of a double click may land on the page that the first one loaded.
  // On a menu, it would close what the first one opened.
  const isSubmit = event.target.closest("button")?.form?.method === "post";
  if (event.detail > 1 && (isSubmit || event.target.closest(".menu summary"))) {
    event.preventDefault();
  }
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
  here.hash = "";
  history.replaceState(null, "", here);
  setTimeout(() => (toast.textContent = ""), TOAST_MILLIS);
}

// Only a secure context has a clipboard.
for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", () => {
    const text = document.getElementById(button.dataset.copy).textContent;
    void navigator.clipboard.writeText(text).then(() => (button.textContent = "Copied"));
  });
}

// A page that shows a secret once leaves the history, so that a reload does not send its form again.
if (main.dataset.address) history.replaceState(null, "", main.dataset.address);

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
