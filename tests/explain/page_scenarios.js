// Runs inside the page, and knows it only by what it displays. page_test.cpp wraps it in a function, which keeps its
// names apart from the page's.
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

// Steps through the listed rows, and compares each working with that of --json.
function expectWorkings(rows) {
  expect("rows to compare", rows.length > 0, true);
  expect("tally", texts("output")[0].split(" ")[0], rows.length.toLocaleString("en-US"));
  for (const row of rows) {
    expect("title", texts(".working h4"), [`${row.type} at ${row.table.startsWith("DT_") ? "" : "RVA "}${row.offset}`]);
    expect("formula", texts(".formula"), [row.formula]);
    expect("working", texts(".sum div")[1], `= ${row.working}`);
    if (row.value) expect("value", texts(".result"), [`= ${row.value}`]);
    expect("bytes", texts(".bytes"), [row.before, row.after ?? "?".repeat(row.before.length)]);
    press(all(".rows")[0], "ArrowDown");
  }
}

function oneBuild(report) {
  expectWorkings(report.relocations);
  expect("segments", all("#layout .segment").length, report.segments.length);
  expect("libraries", all("#libraries .node").length, report.libraries.length);

  click(withText(".rows .row", "sample_rate"));
  expect("a click opens the working", texts(".working h4")[0].startsWith("R_X86_64_GLOB_DAT"), true);
  searchFor("CLAMP jump");
  expect("two words", listed(4), ["clamp"]);
  searchFor("choose_gain");
  expect("by what it points at", listed(3), ["R_X86_64_IRELATIVE"]);
  for (const address of ["offset", "place"]) {
    searchFor(report.relocations[3][address]);
    expect(`by ${address}`, listed(1), [report.relocations[3].offset]);
  }
  searchFor("no such thing");
  expect("no match", [listed(1), texts(".working")], [[], ["No relocation matches."]]);

  click(withText("#layout .section", ".got.plt"));
  expect("a section", listed(2), [".got.plt", ".got.plt", ".got.plt"]);
  click(withText("#libraries .node", "libmixer.so"));
  expect("a provider", listed(5), Array(5).fill("libmixer.so"));
  click(withText("#types tr", "GLOB_DAT"));
  expect("a type", listed(4), ["sample_rate", "trace"]);
  const canvas = all("canvas")[0], {left, top} = canvas.getBoundingClientRect();
  click(canvas, {clientX: left + 3.5 * canvas.clientHeight, clientY: top + 5});
  expect("the fourth page", listed(1).map((place) => place.slice(0, 3)), ["0x3", "0x3", "0x3"]);
  click(all(".filters button")[0]);
  expect("all again", listed(1).length, report.relocations.length);
  press(document.body, "/");
  expect("the key for search", document.activeElement.id, "search");
}

function twoBuilds() {
  const [left, right] = [0, 1].map((index) => side(index).getBoundingClientRect());
  expect("side by side", left.top === right.top && left.right < right.left, true);
  expect("titles", texts("#relocations h3"), ["x86-64", "aarch64"]);
  expect("differences", texts("#comparison .differs td"), [
    "clipped", "R_X86_64_DTPMOD64, R_X86_64_DTPOFF64", "R_AARCH64_TLSDESC",
    "__tls_get_addr", "R_X86_64_JUMP_SLOT", "–"]);

  const counterpartOf = (text) => {
    let found;
    forEachRow(0, (cells) => cells[3].includes(text) && (found = [chosen(1).slice(2, 4), working(1)]));
    return found[0].length ? found[0] : found[1];
  };
  expect("of a call", counterpartOf("clamp"), ["R_AARCH64_JUMP_SLOT", "clamp"]);
  expect("of a TLS access", counterpartOf("clipped"), ["R_AARCH64_TLSDESC", "clipped"]);
  expect("of a pointer", counterpartOf("twice"), ["R_AARCH64_RELATIVE", "→ twice"]);
  expect("of a module id", counterpartOf("TLS block"), ["R_AARCH64_TLSDESC", "→ calls"]);
  expect("of none", counterpartOf("__tls_get_addr").split(" at ")[0],
         "Nothing in this build corresponds to R_X86_64_JUMP_SLOT");
  click(withText("#comparison tr.action", "depth"));
  expect("one search for both", [listed(3, 0), listed(3, 1)], [["R_X86_64_TPOFF64"], ["R_AARCH64_TLS_TPREL64"]]);
}

function lonelyDll(report) {
  expectWorkings(report.relocations);
  expect("missing", texts("#libraries .missing text"), ["mixer.dll", "missing"]);
  expect("targets", listed(4)[0], "→ .text");
  expect("the bias is right", all("#bias .unresolved").length, 0);
  expect("RVAs", [texts(".heads span")[0], texts("#bias .card p")], ["RVA", [report.bias_meaning]]);
  expect("no other advice", texts("#bias")[0].includes("any"), false);
  expect("why rows are unresolved", texts("#facts .notice"), report.notes);
  searchFor("unresolved");
  expect("unresolved", listed(4), ["clamp", "sample_rate"]);
}

function oddNames() {
  for (const row of all(".rows .row")) click(row);
  expect("names", listed(4).sort(), [
    "<" + "/script><img src=x onerror=alert(1)><" + "!--{{script}}$&", "audio::play(char const*)",
    "red\\u{1b}[31m\nline\\u{202e}\ufffd"]);
  expect("the file's name", texts("#subject"), ["<b>x.so"]);
  expect("markup", all("img, h1 b, #libraries b").length, 0);
}

function hugeLibrary(report) {
  const count = report.by_type.reduce((sum, entry) => sum + entry.count, 0);
  const scroller = all(".rows")[0];
  expect("it is huge", count > 300000, true);
  expect("tally", texts("output"), [`${count.toLocaleString("en-US")} of ${count.toLocaleString("en-US")}`]);
  scroller.scrollTop = scroller.scrollHeight;
  scroller.dispatchEvent(new Event("scroll"));
  expect("scrolls to the last row", listed(1).at(-1), report.relocations.at(-1).offset);
  expect("few elements", all("*").length < 1500, true);
  press(scroller, "Home");
  press(scroller, "PageDown");
  expect("the chosen row is in sight", all("[aria-selected=true]").length, 1);
  searchFor("llvm::raw_ostream");
  expect("finds demangled names", listed(1).length > 0, true);
  searchFor("");
  enter(all("select[aria-label=section]")[0], ".got.plt", "change");
  expectWorkings(report.relocations);
}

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

function searchesItsOwnText() {
  const shown = [];
  forEachRow(0, (cells) => shown.push([cells[0], [...cells, ...texts(".working h4, .working p, .sum div"),
    ...["symbol", "refers to", "place", "table"].map((name) => detail(name) ?? "")]]));
  for (const phrase of new Set(shown.flatMap(([, phrases]) => phrases))) {
    searchFor(phrase);
    const missed = shown.filter(([place, phrases]) => phrases.includes(phrase) && !listed(1).includes(place));
    expect(`"${phrase}" misses`, missed.map(([place]) => place), []);
  }
}

function searchesReadelfsText(listing) {
  const lines = listing.split("\n").filter((line) => /^[0-9a-f]{12} /.test(line));
  expect("lines of readelf", lines.length > 20, true);
  for (const line of lines.filter((_, index) => index % 8 === 0)) {
    const digits = line.slice(0, 12), place = `0x${parseInt(digits, 16).toString(16)}`;
    for (const phrase of [line, digits, `0000${digits}`, `0x${digits.toUpperCase()}`, place.slice(2)]) {
      searchFor(phrase);
      expect(`"${phrase}"`, chosen()[0], place);
    }
  }
}

function namesThreadLocals() {
  searchFor("tls");
  const types = listed(3).filter((type) => type !== "R_X86_64_JUMP_SLOT");
  expect("TLS rows", types, ["DTPMOD64", "DTPMOD64", "DTPOFF64", "TPOFF64"].map((type) => `R_X86_64_${type}`));
  expect("a row with no symbol", listed(4)[0], "→ TLS block");
  searchFor("clipped");
  expect("an offset", detail("TLS offset"), "0x8 in the block of libmixer.so");
}

function saysWhatAFilterHides() {
  enter(all("select[aria-label=type]")[0], "R_X86_64_GLOB_DAT", "change");
  searchFor("clamp");
  expect("all hidden", texts(".list .notice"), ["The filter by type hides 2 matching relocations. Clear it"]);
  expect("no false claim", working().includes("No relocation matches"), false);
  enter(all("select[aria-label=type]")[0], "R_X86_64_64", "change");
  expect("some hidden", texts(".list .notice"), ["The filter by type hides 1 matching relocation. Clear it"]);
  click(all(".notice button")[0]);
  expect("cleared", [listed(4), texts(".list .notice")], [["clamp", "clamp"], [""]]);
}

function exactNames() {
  for (const name of ["malloc", "free", "sqlite3_malloc", "sqlite3_open", "read", "MALLOC"]) {
    searchFor(name);
    expect(name, chosen()[3].split("@")[0], name.toLowerCase());
  }
  expect("the others are listed too", listed(4).includes("sqlite3_malloc"), true);
}

function pairsThreadLocals() {
  searchFor("tls");
  const offsets = new Set();
  for (const index of [0, 1]) {
    forEachRow(index, (cells) => {
      offsets.add(cells[3]);
      expect(`the counterpart of ${cells}`, chosen(1 - index)[3], cells[3]);
      expect("its offset", detail("TLS offset", 1 - index), detail("TLS offset", index));
    });
  }
  expect("several variables", offsets.size > 1, true);
  // Both are stripped, and one place in .text is not another.
  searchFor("relative .text");
  click(all(".rows .row", side(0))[0]);
  expect("no guess", [chosen(1), working(1).startsWith("Nothing in this build corresponds")], [[], true]);
}

function followsOneSymbol() {
  const rows = all("#comparison tr.action");
  expect("names", rows.length > 100, true);
  for (const row of rows) {
    const [name, ...types] = texts("td", row);
    click(row);
    expect(name, [0, 1].map((index) => chosen(index)[3]?.split("@")[0]),
           types.map((type) => (type === "–" ? undefined : name)));
  }
}

function tellsOfTheLibcBeside() {
  expect("unresolved", all("#facts .unresolved").length, 0);
  const isBeside = texts("#libraries title").some((title) => title.startsWith("/usr/aarch64-linux-gnu/lib/libc.so.6"));
  expect("the note", texts("#facts .notice").map((note) => note.includes("beside it")), isBeside ? [true] : []);
}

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

function program(report) {
  searchFor("copy");
  const copy = report.relocations.find(({type}) => type.endsWith("_COPY"));
  expect("working", texts(".sum div").slice(0, 2), [copy.formula, `= ${copy.working}`]);
  expect("what and whence", [detail("copies"), detail("symbol")], ["4 bytes", "sample_rate from libmixer.so"]);
}

// Compares the chosen row's working with that of --json.
function expectPatch(index, row) {
  const shown = (selector) => texts(`.working ${selector}`, side(index));
  expect("title", shown("h4"), [`${row.type} at ${row.section}+${row.offset}`]);
  expect("instructions", shown("table:first-of-type .code"),
         row.field ? [row.instruction_before, row.instruction_after].filter(Boolean).map(({text}) => text) : []);
  if (!row.field) return;
  expect("sum", shown(".sum div").slice(0, 2), [row.formula, `= ${row.working}`]);
  if (!row.value) return;
  expect("value", shown(".result"), [`= ${row.value}`]);
  expect("bytes", shown(".bytes"),
         [row.instruction_before?.bytes ?? row.before, row.instruction_after?.bytes ?? row.after]);
  const changed = all(".bits .changed", side(index)).reduce((mask, {title}) => mask | 1n << BigInt(title.slice(4)), 0n);
  expect("changed bits", `0x${changed.toString(16)}`, row.changed_bits);
}

function objectWorkings(index, report) {
  const rows = [...report.relocations];
  forEachRow(index, () => rows.length && expectPatch(index, rows.shift()));
  expect("every row was shown", rows.length, 0);
  expect("slots", texts("tr.action td:first-child", all("#slots .card")[index]),
         report.got_slots.map(({address}) => address));
}

function twoObjects() {
  const types = () => [0, 1].map((index) => chosen(index)[2]?.replace(/^R_[^_]+_(64_)?/, ""));
  const pairs = {"clamp .text": ["PLT32", "CALL26"], "sample_rate .text": ["REX_GOTPCRELX", "ADR_GOT_PAGE"],
                 "clipped .text": ["TLSGD", "TLSDESC_ADR_PAGE21"], "twice .data": ["64", "ABS64"],
                 "__tls_get_addr": ["PLT32", undefined]};
  for (const [phrase, expected] of Object.entries(pairs)) {
    searchFor(phrase);
    expect(phrase, types(), expected);
  }
  searchFor("sample_rate adrp");
  expect("the field of an ADRP", texts(".bits i", side(1)), ["13:12", "32:14"]);
  click(all(".jump", side(1))[0]);
  expect("its partner", texts(".working h4", side(1))[0].split(" ")[0], "R_AARCH64_LD64_GOT_LO12_NC");
  click(withText("#slots tr.action", "clamp"));
  expect("what fills a slot", types(), ["JUMP_SLOT", "JUMP_SLOT"]);
  expect("its stub", detail("stub", 1).endsWith("br x17"), true);
}

function splitFunction() {
  searchFor("clamp .text");
  expect("the counterpart", chosen(1)[2], "R_AARCH64_CALL26");
  expect("the reason", side(1).textContent.includes("in another function"), true);
}

function largeArchive(report) {
  searchFor("malloc");
  expectPatch(0, report.relocations[0]);
  expect("its member", detail("member"), report.relocations[0].member);
  expect("few elements", all("*").length < 2500, true);
  enter(all("select[aria-label=member]")[0], report.relocations[0].member, "change");
  expect("one member", [...new Set(listed(2).map((cell) => cell.split(" ")[0]))], [report.relocations[0].member]);
  click(all(".notice button")[0]);
  fitsTheWindow();
}

const scenarios = {
  oneBuild, twoBuilds, lonelyDll, oddNames, hugeLibrary, searchesItsOwnText, searchesReadelfsText, namesThreadLocals,
  saysWhatAFilterHides, exactNames, pairsThreadLocals, followsOneSymbol, tellsOfTheLibcBeside, focusOn, afterSlash,
  afterEnterOnAType, onThePageMap, afterEnterOnAPage, showsTheChoice, scrollsToTheChoice, survivesABadLink,
  fitsTheWindow, program, objectWorkings, twoObjects, splitFunction, largeArchive,
};

window.scenarios = {
  chooseOnTheRight,
  // Gives the faults, a line each.
  perform(name, ...values) {
    scenarios[name](...values);
    return errors.splice(0).slice(0, 8).join("\n");
  },
};
