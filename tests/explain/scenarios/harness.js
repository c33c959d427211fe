// The scenarios run inside the page, and know it only by what it displays. page_test.cpp joins this file and the
// others of its folder in one function, which keeps their names apart from the page's.
/* exported all, texts, withText, side, listed, click, press, expect, enter, searchFor, chosen, working, detail,
   isSearchAt, isInSight, forEachRow, scenarios */

const errors = [];
addEventListener("error", ({message}) => errors.push(message));

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const texts = (selector, within) => all(selector, within).map((node) => node.textContent);
const withText = (selector, text) => all(selector).find((node) => node.textContent.includes(text));
const side = (index) => all("#relocations .card")[index];
const listed = (column, index = 0) => texts(`.rows .row > :nth-child(${column})`, side(index));
const click = (node, where = {}) =>
  node.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true, ...where}));
const press = (node, key) => node.dispatchEvent(new KeyboardEvent("keydown", {bubbles: true, key}));

function expect(what, actual, expected) {
  if (JSON.stringify(actual) !== JSON.stringify(expected)) {
    errors.push(`${what}: ${JSON.stringify([actual, expected])}`);
  }
}

function enter(node, value, event) {
  node.value = value;
  node.dispatchEvent(new Event(event));
}
const searchFor = (text) => enter(document.getElementById("search"), text, "input");

const chosen = (index = 0) => texts("[aria-selected=true] > *", side(index));
const working = (index = 0) => texts(".working", side(index))[0];
const detail = (name, index = 0) =>
  all(".working tr", side(index)).find((row) => row.firstChild.textContent === name)?.lastChild.textContent;
const isSearchAt = (text) => document.getElementById("search").value === text;

// All of it is in the window, and nothing lies over it.
function isInSight(node) {
  const {left, top, right, bottom} = node.getBoundingClientRect();
  return [top + 3, bottom - 3].every((y) => node.contains(document.elementFromPoint((left + right) / 2, y)));
}

// Chooses each listed row in turn.
function forEachRow(index, visit) {
  const scroller = all(".rows")[index], count = parseInt(texts("output")[index].replace(/,/g, ""));
  expect("rows to visit", count > 0, true);
  for (let position = 0; position < count; ++position) {
    press(scroller, position ? "ArrowDown" : "Home");
    visit(chosen(index));
  }
}

const scenarios = {};

window.scenarios = {
  // Gives the faults, a line each.
  perform(name, ...values) {
    scenarios[name](...values);
    return errors.splice(0).slice(0, 8).join("\n");
  },
};
