// Programs, object files and archives.
/* global all, texts, withText, side, listed, click, expect, enter, searchFor, chosen, detail, forEachRow, scenarios,
   fitsTheWindow */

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

Object.assign(scenarios, {
  program, objectWorkings, twoObjects, splitFunction, largeArchive,
});
