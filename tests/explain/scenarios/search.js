// The search and the filters, and the pairing of rows across builds.
/* global all, texts, side, listed, click, expect, enter, searchFor, chosen, working, detail, forEachRow, scenarios */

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

Object.assign(scenarios, {
  searchesItsOwnText, searchesReadelfsText, namesThreadLocals, saysWhatAFilterHides, exactNames, pairsThreadLocals,
  followsOneSymbol, tellsOfTheLibcBeside,
});
