/** The report's behaviour. The page arrives complete; this only shows, hides and highlights, and never makes markup. */
import { createSearch } from "./search.js";
import { createTrail } from "./trail.js";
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
const finder = createSearch(panels);
const trail = createTrail(panels);
let selected = -1;
let onlyState;
/** The positions of the steps in the list, from the top. A search changes their order. */
let listed = finder.find("");

/** A link that was typed may leave ":" or "/" as it is, and hold a "%" that starts no escape. */
const idIn = (hash) => new URLSearchParams(hash.slice(1).replace(/[+&]/g, encodeURIComponent)).get("step");
const idOf = (index) => idIn(rows[index].hash);

function select(index, { focus = false, hint = "" } = {}) {
  selected = index;
  one("#hint").textContent = hint;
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
  // The end of long output is where its result or its last words are.
  const output = panels[index]?.querySelector(".output");
  output?.scrollTo(0, output.scrollHeight);
  markMatches();
  if (index < 0) return;
  view?.reveal(nodes[index]);
  rows[index].scrollIntoView({ block: "nearest" });
  if (focus) rows[index].focus({ preventScroll: true });
}

/** A step that was clicked goes into the browser's history, so that Back returns from a link. */
function go(index, { remember = false, focus = true, byEdge = false } = {}) {
  if (index === undefined) return;
  if (!byEdge) trail.forget();
  const hash = rows[index]?.hash ?? "#overview";
  select(index, { focus, hint: trail.describe(idOf) });
  if (hash !== location.hash) history[remember ? "pushState" : "replaceState"](null, "", hash);
}

function selectFromAddress() {
  trail.forget();
  if (location.hash === "") return select(stopped()[0] ?? -1);
  const id = idIn(location.hash);
  const index = rows.findIndex((_, at) => idOf(at) === id);
  select(index, { hint: index < 0 && id !== null ? `There is no step "${id}" in this report.` : "" });
}

function markMatches() {
  const labels = listed.map((at) => rows[at].querySelector(".id"));
  const first = finder.mark(search.value.trim(), panels[selected], labels);
  if (!first) return;
  // A block of text scrolls by itself, inside the panel.
  for (const frame of [first.startContainer.parentElement.closest("pre"), one("#details")]) {
    if (!frame) continue;
    const { top, bottom, height } = frame.getBoundingClientRect();
    const match = first.getBoundingClientRect();
    if (match.top < top || match.bottom > bottom) frame.scrollBy(0, match.top - top - height / 2);
  }
}

/** The list is one stop for the Tab key, however long it is. */
function setTabStop() {
  const stop = rows[selected]?.hidden === false ? rows[selected] : rows[listed[0]];
  for (const row of rows) row.tabIndex = row === stop ? 0 : -1;
}

function filter() {
  const query = search.value.trim();
  listed = finder.find(query).filter((at) => onlyState === undefined || rows[at].classList.contains(onlyState));
  const shown = new Set(listed);
  rows.forEach((row, at) => {
    row.hidden = !shown.has(at);
    nodes[at]?.classList.toggle("excluded", row.hidden);
  });
  // Moving the row that has the focus would take it away.
  const { activeElement } = document;
  one("#steps").append(...listed.map((at) => rows[at]));
  activeElement?.focus({ preventScroll: true });
  for (const button of all("[data-state]")) button.ariaPressed = String(button.dataset.state === onlyState);
  one("#found").textContent = query || onlyState ? `${listed.length} of ${rows.length} steps` : "";
  setTabStop();
  markMatches();
}

/** The one after the selected step. If that is not among them, the first below it in the program. */
const nextOf = (indexes) =>
  indexes.includes(selected) ? indexes[indexes.indexOf(selected) + 1] : indexes.find((at) => at > selected);
const previousOf = (indexes) =>
  indexes.includes(selected) ? indexes[indexes.indexOf(selected) - 1] : indexes.findLast((at) => at < selected);
const stopped = () => listed.filter((at) => rows[at].matches(".failed, .waiting"));

const KEYS = {
  ArrowDown: ({ shiftKey }) => (shiftKey ? go(trail.turn(1), { byEdge: true }) : go(nextOf(listed))),
  ArrowUp: ({ shiftKey }) => (shiftKey ? go(trail.turn(-1), { byEdge: true }) : go(previousOf(listed))),
  ArrowLeft: () => go(trail.follow(selected, "inputs"), { byEdge: true }),
  ArrowRight: () => go(trail.follow(selected, "readers"), { byEdge: true }),
  Home: () => go(listed[0]),
  End: () => go(listed.at(-1)),
  n: () => go(nextOf(stopped()) ?? stopped()[0]),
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
    action = key === "Enter" || key === "ArrowDown" ? () => go(listed[0]) : undefined;
  }
  if (!action) return;
  event.preventDefault();
  action(event);
});

addEventListener("click", (event) => {
  const { step, state } = event.target.closest("[data-step], [data-state]")?.dataset ?? {};
  if (step !== undefined && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    go(Number(step), { remember: true });
  } else if (state !== undefined) {
    onlyState = onlyState === state ? undefined : state;
    filter();
    if (onlyState) go(listed[0], { focus: false });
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
