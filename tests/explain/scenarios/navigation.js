// The keyboard, the URL and the size of the window.
/* global all, texts, side, listed, click, expect, enter, searchFor, chosen, isSearchAt, isInSight, scenarios */

function focusOn(selector, index = 0) {
  all(selector).at(index).focus();
}

function afterSlash() {
  expect("typed", [isSearchAt("clamp"), chosen().slice(2, 4)], [true, ["R_X86_64_JUMP_SLOT", "clamp"]]);
  expect("in sight", all("#search, .rows .row, .sum").map(isInSight), [true, true, true, true]);
}

function afterEnterOnAType() {
  expect("the list has the focus", document.activeElement.className, "rows");
  expect("and the arrow keys", [listed(3).length, chosen()[0]], [2, listed(1)[1]]);
}

function onThePageMap() {
  expect("the second dirty page", texts(".readout"), ["0x3000  rw-  3 relocations"]);
  expect("the cursor shows", all(".cursor")[0].offsetWidth > 0, true);
}

function afterEnterOnAPage() {
  expect("its rows", listed(1).map((place) => place.slice(0, 3)), ["0x3", "0x3", "0x3"]);
  expect("the list has the focus", document.activeElement.className, "rows");
}

const choice = () => ({listed: [0, 1].map((index) => texts("output", side(index))), chosen: [chosen(0), chosen(1)]});

async function chooseOnTheRight() {
  searchFor("libmixer");
  enter(all("select[aria-label=section]")[1], ".got", "change");
  click(all(".rows .row", side(1)).at(-1));
  click(all("nav a")[0]);
  // The page writes its URL a little later.
  for (let turn = 0; turn < 500 && !location.hash.includes("row2="); ++turn) {
    await new Promise((done) => setTimeout(done, 20));
  }
  return {fragment: location.hash, choice: choice()};
}

function showsTheChoice(earlier) {
  expect("the search", isSearchAt("libmixer"), true);
  expect("the rows", [choice().listed, choice().chosen], [earlier.choice.listed, earlier.choice.chosen]);
  expect("not the first", chosen(1)[0] === listed(1, 1)[0], false);
}

function scrollsToTheChoice() {
  expect("in sight", all("[aria-selected=true], .sum", side(1)).map(isInSight), [true, true]);
}

function survivesABadLink() {
  click(all(".notice button")[0]);
  expect("all rows", listed(1).length, 12);
}

function fitsTheWindow() {
  expect("no scrolling sideways", document.documentElement.scrollWidth <= innerWidth, true);
  for (const picture of all("#layout svg")) {
    const frame = picture.getBoundingClientRect();
    const boxes = all("text", picture).map((node) => [node.textContent, node.getBoundingClientRect()]);
    boxes.forEach(([text, a], index) => {
      expect(`"${text}" is inside`, a.left >= frame.left - 1 && a.right <= frame.right + 1, true);
      for (const [other, b] of boxes.slice(0, index)) {
        expect(`"${text}" overprints "${other}"`,
               a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom, false);
      }
    });
  }
  for (const phrase of ["", "weak", "libc.so.6", "tls"]) {
    searchFor(phrase);
    const cells = all(".row > :is(:nth-child(1), :nth-child(3), :nth-child(5))");
    const cut = cells.filter((cell) => cell.scrollWidth > cell.clientWidth);
    expect("cut cells", cut.map((cell) => cell.textContent), []);
    expect("overfull rows", all(".row").filter((row) => row.scrollHeight > row.offsetHeight).length, 0);
  }
  searchFor("");
  all(".rows")[0].scrollIntoView({block: "end"});
  click(all(".rows .row")[2]);
  expect("the row and its sum", all("[aria-selected=true], .sum", side(0)).map(isInSight), [true, true]);
}

Object.assign(scenarios, {
  focusOn, afterSlash, afterEnterOnAType, onThePageMap, afterEnterOnAPage, showsTheChoice, scrollsToTheChoice,
  survivesABadLink, fitsTheWindow,
});
window.scenarios.chooseOnTheRight = chooseOnTheRight;
