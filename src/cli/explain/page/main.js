// Puts the page together: a card for each build under each heading.

const builds = JSON.parse(document.getElementById("data").textContent).map((data) => new Build(data));
const isPair = builds.length === 2;
const hasLink = builds.some(({link}) => link);
const search = document.getElementById("search");

function titleOf(build) {
  return builds[0].architecture === builds[1].architecture ? build.path : build.architecture;
}

function addCards(id) {
  return builds.map((build) => {
    const card = html("div", {class: "card"}, isPair && id !== "facts" ? html("h3", {}, titleOf(build)) : null);
    document.querySelector(`#${id} .cards`).append(card);
    return card;
  });
}

// The table whose row was chosen. The other shows its counterpart.
let leader = 0;

function lead(index) {
  leader = index;
  const other = tables[1 - index];
  if (tables[index].row >= 0) other?.follow(tables[index], titleOf(builds[index]));
  else other?.chooseFirst();
  saveState();
}

function leadWithFirstRow(index) {
  tables[index].chooseFirst();
  lead(index);
}

// `filters` has an entry for each table whose filters change.
function searchFor(text, filters = []) {
  tables.forEach((table, index) => table.refine(filters[index] ?? {}, searchRows(table.build, text)));
}

const bestTable = () => (isPair && tables[1].merit > tables[0].merit ? 1 : 0);

function goToResults() {
  search.scrollIntoView();
  if (tables[leader].list.getBoundingClientRect().bottom > innerHeight) tables[leader].list.scrollIntoView();
}

// Lists the relocations that match `text`, and for one build `filter` too. `row` is chosen, or else the first, and
// the keyboard goes on from there.
function show(text, index = -1, filter = {}, row = -1) {
  search.value = text;
  searchFor(text, tables.map((_, other) => ({...noFilter, ...(other === index ? filter : {})})));
  if (row < 0) leadWithFirstRow(index < 0 ? bestTable() : index);
  else tables[index].pick(row);
  goToResults();
  tables[leader].scroller.focus({preventScroll: true});
}

// The URL holds the search, the filters and the chosen row. The second build's keys end in 2.
const keyFor = (name, index) => (index ? `${name}2` : name);
let isRestoring = false, isSavePaused = false;

// Browsers ignore a page that changes its URL many times a second, as a held key would.
function saveState() {
  if (isRestoring || isSavePaused) return;
  const state = new URLSearchParams(search.value ? {search: search.value} : {});
  tables.forEach(({filter}, index) => {
    for (const [name, value] of Object.entries(filter)) if (value) state.set(keyFor(name, index), value);
  });
  if (tables[leader].row >= 0) state.set(keyFor("row", leader), tables[leader].row);
  if (location.hash.slice(1) === String(state)) return;
  history.replaceState(null, "", `#${state}`);
  isSavePaused = true;
  setTimeout(() => {
    isSavePaused = false;
    saveState();
  }, 120);
}

function restoreState() {
  const state = new URLSearchParams(location.hash.slice(1));
  isRestoring = true;
  search.value = state.get("search") ?? "";
  searchFor(search.value, tables.map((_, index) =>
    Object.fromEntries(Object.keys(noFilter).map((name) => [name, state.get(keyFor(name, index)) ?? ""]))));
  const rows = builds.map((_, index) => state.get(keyFor("row", index)) ?? "");
  const chosen = rows.findIndex((row, index) => /^\d+$/.test(row) && row < builds[index].count);
  if (chosen < 0) {
    leadWithFirstRow(bestTable());
  } else {
    tables[chosen].choose(Number(rows[chosen]));
    lead(chosen);
  }
  isRestoring = false;
  if (chosen < 0 && !search.value) return;
  goToResults();
  tables[leader].revealWorking();
}

// For each symbol's name, the rules by which the build refers to it.
function rulesBySymbol(build) {
  const rules = new Map();
  build.column.symbol.forEach((index, row) => {
    const {name, is_anonymous} = build.symbols[index], rule = build.rules[build.column.rule[row]];
    if (name && !is_anonymous) (rules.get(name) ?? rules.set(name, new Set()).get(name)).add(rule);
  });
  return rules;
}

function drawComparison() {
  const mostRows = 300;
  const sides = builds.map(rulesBySymbol);
  const listed = (rules = [], key) => [...new Set([...rules].map((rule) => rule[key]))].sort().join(", ");
  const names = [...new Set(sides.flatMap((side) => [...side.keys()]))];
  const differing =
    new Set(names.filter((name) => listed(sides[0].get(name), "job") !== listed(sides[1].get(name), "job")));
  const rows = [...differing, ...names.filter((name) => !differing.has(name))].slice(0, mostRows).map((name) =>
    html("tr", action(differing.has(name) ? "mono differs" : "mono", () => show(name)), html("td", {}, name),
         sides.map((side) => html("td", {}, listed(side.get(name), "type") || "–"))));
  const rest = names.length - rows.length;
  return html("div", {class: "scrolls"},
    html("table", {},
         html("tr", {}, html("th", {}, "symbol"), builds.map((build) => html("th", {}, titleOf(build)))), rows),
    rest ? html("p", {class: "faint"}, `The search below finds the other ${grouped(rest)}.`) : null);
}

document.body.className = isPair ? "pair" : "single";
for (const part of document.querySelectorAll("[data-for]")) part.hidden = hasLink !== (part.dataset.for === "objects");
document.getElementById("subject").textContent = visible([...new Set(builds.map((build) => build.name))].join(" and "));
document.title = `${document.getElementById("subject").textContent} – dlgraft explain`;

const pictures = Object.entries({
  facts: drawFacts, layout: drawLayout, bias: drawBias, pages: drawPages, libraries: drawGraph, types: drawTypes,
  ...(hasLink ? {slots: drawSlots} : {}),
}).flatMap(([id, draw]) => addCards(id).map((card, index) => ({draw, index, holder: card.appendChild(html("div"))})));

const tableShape = {mostRows: Math.max(...builds.map(({count}) => count)), widths: columnWidths(builds)};
const tables = addCards("relocations").map((card, index) => new RelocationTable(
  builds[index], card, {...tableShape, onChange: () => leadWithFirstRow(index), onPick: () => lead(index)}));

if (isPair) {
  // What differs between two builds is mostly in their relocations, so those move up.
  const comparison = document.getElementById("comparison");
  document.getElementById("layout").after(document.getElementById("relocations"), comparison);
  comparison.hidden = false;
  comparison.querySelector(".card").append(drawComparison());
}

// An object's relocations are all that there is to study in it.
if (hasLink) document.getElementById("facts").after(...document.querySelectorAll("#relocations, #slots"));

let drawnWidth = 0;
function drawPictures() {
  drawnWidth = innerWidth;
  for (const {draw, index, holder} of pictures) {
    const width = Math.max(holder.clientWidth, 260);
    holder.replaceChildren(...[draw(builds[index], width, (...choice) => show("", index, ...choice))].flat());
  }
  tables.forEach((table) => table.fit());
}
drawPictures();
restoreState();
// A phone's height changes as it scrolls, and drawing again would lose the focus.
addEventListener("resize", () => (innerWidth === drawnWidth ? tables.forEach((table) => table.fit()) : drawPictures()));
addEventListener("hashchange", restoreState);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawPictures);

// These links must not replace what the URL holds.
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const section = document.querySelector(link.hash);
    section.tabIndex = -1;
    section.focus({preventScroll: true});
    section.scrollIntoView();
  });
}

search.addEventListener("input", () => {
  searchFor(search.value);
  leadWithFirstRow(bestTable());
});
search.addEventListener("keydown", (event) => {
  if (event.key === "ArrowDown" || event.key === "ArrowUp") tables[leader].step(event);
  if (event.key === "Enter") tables[leader].scroller.focus();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.focus({preventScroll: true});
  search.select();
  search.scrollIntoView();
});
