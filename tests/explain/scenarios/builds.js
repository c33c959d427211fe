// What the page shows for one build, or for two.
/* global all, texts, withText, side, listed, click, press, expect, enter, searchFor, chosen, working, forEachRow,
   scenarios */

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

Object.assign(scenarios, {
  oneBuild, twoBuilds, lonelyDll, oddNames, hugeLibrary,
});
