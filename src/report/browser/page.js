/** The report's behaviour. The page arrives complete; this only shows, hides and highlights, and never makes markup. */
import { createView } from "./view.js";

const one = (selector) => document.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

const rows = all("#steps a");
const panels = all("[data-details]");
const nodes = all(".node");
const edges = all(".edge").map((element) => ({ element, from: +element.dataset.from, to: +element.dataset.to }));
const graph = one("#graph");
const search = one("#search");
const view = graph && createView(one("#viewport"), graph, one("#map"));
let selected = -1;
let onlyState;
let texts;

function select(index, { focus = false } = {}) {
  selected = index;
  one("#overview").hidden = index >= 0;
  rows.forEach((row, at) => {
    panels[at].hidden = at !== index;
    row.ariaCurrent = at === index ? "true" : null;
  });
  const near = new Set([index]);
  for (const { element, from, to } of edges) {
    const touches = from === index || to === index;
    element.classList.toggle("near", touches);
    if (touches) near.add(from).add(to);
  }
  nodes.forEach((node, at) => {
    node.classList.toggle("selected", at === index);
    node.classList.toggle("near", near.has(at));
  });
  graph?.classList.toggle("focused", index >= 0);
  one("#details").scrollTop = 0;
  setTabStop();
  if (index < 0) return;
  view?.reveal(nodes[index]);
  rows[index].scrollIntoView({ block: "nearest" });
  if (focus) rows[index].focus({ preventScroll: true });
}

/** A step that was clicked goes into the browser's history, so that Back returns from a link. */
function go(index, { remember = false, focus = true } = {}) {
  if (index === undefined) return;
  const hash = rows[index]?.hash ?? "#overview";
  select(index, { focus });
  if (hash !== location.hash) history[remember ? "pushState" : "replaceState"](null, "", hash);
}

function selectFromAddress() {
  const state = location.hash === "" ? rows.findIndex((row) => row.classList.contains("failed")) : -1;
  select(location.hash.startsWith("#step=") ? rows.findIndex((row) => row.hash === location.hash) : state);
}

/** The list is one stop for the Tab key, however long it is. */
function setTabStop() {
  const stop = rows[selected]?.hidden === false ? rows[selected] : rows.find((row) => !row.hidden);
  for (const row of rows) row.tabIndex = row === stop ? 0 : -1;
}

function filter() {
  const query = search.value.trim().toLowerCase();
  texts ??= panels.map((panel) =>
    all("h2, pre, .error", panel)
      .map((part) => part.textContent)
      .join("\n")
      .toLowerCase(),
  );
  rows.forEach((row, at) => {
    row.hidden = !texts[at].includes(query) || (onlyState !== undefined && !row.classList.contains(onlyState));
    nodes[at]?.classList.toggle("excluded", row.hidden);
  });
  for (const button of all("[data-state]")) button.ariaPressed = String(button.dataset.state === onlyState);
  one("#found").textContent = query || onlyState ? `${visible().length} of ${rows.length} steps` : "";
  setTabStop();
}

const visible = () => rows.flatMap((row, at) => (row.hidden ? [] : [at]));
const nextOf = (indexes) => indexes.find((at) => at > selected);
const failures = () => visible().filter((at) => rows[at].classList.contains("failed"));

const KEYS = {
  ArrowDown: () => go(nextOf(visible())),
  ArrowUp: () => go(visible().findLast((at) => at < selected)),
  ArrowLeft: () => go(edges.findLast(({ to }) => to === selected)?.from),
  ArrowRight: () => go(edges.find(({ from }) => from === selected)?.to),
  Home: () => go(visible()[0]),
  End: () => go(visible().at(-1)),
  n: () => go(nextOf(failures()) ?? failures()[0]),
  "/": () => search.select(),
  "+": () => view?.zoomBy(1.25),
  "=": () => view?.zoomBy(1.25),
  "-": () => view?.zoomBy(0.8),
  0: () => view?.fit(),
  Escape() {
    if (search.value === "" && onlyState === undefined) return go(-1);
    search.value = "";
    onlyState = undefined;
    filter();
  },
};

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // In the panel, these keys scroll.
  if (target.closest("#details") && /^(?:Arrow|Home|End)/.test(key)) return;
  let action = KEYS[key];
  if (target === search && key !== "Escape") {
    action = key === "Enter" || key === "ArrowDown" ? () => go(visible()[0]) : undefined;
  }
  if (!action) return;
  event.preventDefault();
  action();
});

addEventListener("click", (event) => {
  const { step, state } = event.target.closest("[data-step], [data-state]")?.dataset ?? {};
  if (step !== undefined && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    go(Number(step), { remember: true });
  } else if (state !== undefined) {
    onlyState = onlyState === state ? undefined : state;
    filter();
    if (onlyState) go(visible()[0], { focus: false });
  } else if (event.target === graph) go(-1);
});

one("#theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
});
one("#zoom-in")?.addEventListener("click", KEYS["+"]);
one("#zoom-out")?.addEventListener("click", KEYS["-"]);
one("#zoom-fit")?.addEventListener("click", KEYS[0]);
search.addEventListener("input", filter);
addEventListener("hashchange", selectFromAddress);
view?.reveal(nodes[0]);
selectFromAddress();
rows[selected]?.scrollIntoView({ block: "center" });
