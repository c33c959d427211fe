// Puts the page together: a card for each build under each heading.

const builds = JSON.parse(document.getElementById("data").textContent).map((data) => new Build(data));
const isPair = builds.length === 2;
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

// Lists the relocations that match `text`, and for one build `filter` too.
function show(text, index = -1, filter = {}) {
  search.value = text;
  tables.forEach((table, other) =>
    table.refine({text, type: "", section: "", provider: "", page: null, ...(other === index ? filter : {})}));
  document.getElementById("relocations").scrollIntoView();
}

// For each symbol's name, the rules by which the build refers to it.
function rulesBySymbol(build) {
  const rules = new Map();
  build.column.symbol.forEach((index, row) => {
    const {name} = build.symbols[index];
    if (name) (rules.get(name) ?? rules.set(name, new Set()).get(name)).add(build.rules[build.column.rule[row]]);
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
document.getElementById("subject").textContent = visible([...new Set(builds.map((build) => build.name))].join(" and "));
document.title = `${document.getElementById("subject").textContent} – dlgraft explain`;

const pictures = Object.entries({
  facts: drawFacts, layout: drawLayout, bias: drawBias, pages: drawPages, libraries: drawGraph, types: drawTypes,
}).flatMap(([id, draw]) => addCards(id).map((card, index) => ({draw, index, holder: card.appendChild(html("div"))})));

const mostRelocations = Math.max(...builds.map(({count}) => count));
const tables = addCards("relocations").map((card, index) =>
  new RelocationTable(builds[index], card, mostRelocations, (relocation) => tables[1 - index]?.follow(relocation)));

if (isPair) {
  // What differs between two builds is mostly in their relocations, so those move up.
  const comparison = document.getElementById("comparison");
  document.getElementById("layout").after(document.getElementById("relocations"), comparison);
  comparison.hidden = false;
  comparison.querySelector(".card").append(drawComparison());
}

function drawPictures() {
  for (const {draw, index, holder} of pictures) {
    const width = Math.max(holder.clientWidth, 300);
    holder.replaceChildren(...[draw(builds[index], width, (filter) => show("", index, filter))].flat());
  }
  tables.forEach((table) => table.drawRows());
}
drawPictures();
window.addEventListener("resize", drawPictures);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawPictures);

search.addEventListener("input", () => tables.forEach((table) => table.refine({text: search.value})));
search.addEventListener("keydown", (event) => event.key.startsWith("Arrow") && tables[0].step(event));
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.select();
});
