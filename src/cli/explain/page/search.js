// Finding rows by any text that the page shows for them. Exact names and addresses come first.

const grades = {part: 1, number: 2, kind: 4, label: 8, symbol: 16, place: 16};

// For each list that rows point into: the names that are exactly an entry, and all of its text. Each entry is then
// tested once, however many rows share it.
function searchEntries(build) {
  const entry = (names, rest = "", prose = "") => {
    const text = `${names.join(" ")} ${rest}`.toLowerCase();
    return {names, text, prose: prose && `${text} ${prose}`.toLowerCase()};
  };
  const isMade = ({area}) => build.link && area === "load";
  return {
    rules: build.rules.map((rule) => entry(
      [rule.type, shortType(rule.type)],
      `${rule.table} ${rule.status} ${rule.is_tls ? "TLS thread-local" : ""} ${isMade(rule) ? "loader:" : ""}`,
      `${rule.formula} ${rule.meaning} ${outcomes[rule.status] ?? ""} at in from of`)),
    symbols: build.symbols.map((symbol) => {
      const names = [symbol.name, symbol.demangled, symbol.demangled?.replace(/\(.*/, "")].filter(Boolean);
      return entry([...names, ...(symbol.version ? names.map((name) => `${name}@${symbol.version}`) : [])],
                   `${providerName(symbol)} ${symbol.member ?? ""}`);
    }),
    sections: build.sections.map(({name}) => entry([name])),
    labels: build.labels.map(([name]) => entry([name])),
    inputs: build.link?.inputs.map(({member, name}) => entry([member, name], `.rela${name}`)) ?? [],
    instructions: build.link?.instructions.map((text) => entry([], text.slice(text.indexOf(" ")))) ?? [],
  };
}

// A function that grades a row by the names that it shows.
function nameGrader(build, word, isLoose) {
  const lower = word.toLowerCase();
  const graded = (entries, exact) => Uint8Array.from(entries, ({names, text, prose}) => {
    if (!(isLoose && prose ? prose : text).includes(lower)) return 0;
    if (names.includes(word)) return exact;
    return names.some((name) => name.toLowerCase() === lower) ? exact - 1 : grades.part;
  });
  const entries = (build.searchEntries ??= searchEntries(build));
  const rules = graded(entries.rules, grades.kind), symbols = graded(entries.symbols, grades.symbol);
  const sections = graded(entries.sections, grades.kind), labels = graded(entries.labels, grades.label);
  const {rule, symbol, section, owner, target} = build.column;
  const at = (list, index) => (index < 0 ? 0 : list[index]);
  const inputs = graded(entries.inputs, grades.kind), code = graded(entries.instructions, grades.part);
  const {input, old_code, new_code} = build.link?.column ?? {};
  return (row) => Math.max(rules[rule[row]], symbols[symbol[row]], at(sections, section[row]), at(labels, target[row]),
                           Math.min(at(labels, owner[row]), grades.kind),
                           input ? at(inputs, input[row]) || at(code, old_code[row]) || at(code, new_code[row]) : 0);
}

// The same by its numbers. They may be written as readelf does, with zeros in front and no 0x.
function numberGrader(build, word, isLoose) {
  const digits = /^-?(?:0x)?([0-9a-f]{1,16})$/i.exec(word)?.[1].toLowerCase();
  if (!digits) return () => 0;
  const number = BigInt(`0x${digits}`), negated = BigInt.asUintN(64, -number), small = Number(number);
  const [linked, loaded] = [build.start, BigInt(build.base)].map((start) => Number(number - start));
  const isIt = (text) => text !== null && BigInt(text) === number;
  const symbols = Uint8Array.from(build.symbols, ({name, value, size}) => name !== "" && (isIt(value) || isIt(size)));
  const isBias = build.bias === number || build.bias === -number;
  const rules = Uint8Array.from(build.rules, ({formula}) => isBias && formula.includes("B"));
  const {distance, rule, symbol, addend, value, before, tls_offset, owner_offset, target_offset} = build.column;
  const starts = [build.start, build.base].map(Number);
  const bytes = [before, value].map(({buffer}) => new Uint8Array(buffer));
  const isLooseMatch = (row) =>
    (digits.length === 2 && bytes.some((all) => all.subarray(8 * row, 8 * row + 8).includes(small))) ||
    (word.startsWith("0x") && starts.some((start) => (start + distance[row]).toString(16).startsWith(digits)));
  return (row) => {
    const isPatch = row < build.link?.count;
    if (isPatch && build.link.column.offset[row] === small) return grades.place;
    if (distance[row] >= 0 && (distance[row] === linked || distance[row] === loaded)) {
      return isPatch ? grades.label : grades.place;
    }
    if (tls_offset[row] === small) return grades.kind;
    const isShown = addend[row] === number || addend[row] === negated || value[row] === number ||
      symbols[symbol[row]] || rules[rule[row]] || owner_offset[row] === small || target_offset[row] === small ||
      (isPatch && (value[row] === negated || build.link.column.base[row] === number));
    return isShown ? grades.number : isLoose && isLooseMatch(row) ? grades.part : 0;
  };
}

// Keeps the rows that every word fits, and adds up their grades.
function gradeRows(build, phrase, isLoose) {
  const words = phrase.split(/[\s+=,()&→]+/).filter((word) => word !== "" && word !== "-");
  const scores = new Uint32Array(build.count);
  let rows = build.allRows;
  for (const word of words) {
    const byName = nameGrader(build, word, isLoose), byNumber = numberGrader(build, word, isLoose);
    rows = keep(rows, (row) => {
      const grade = Math.max(byName(row), byNumber(row));
      scores[row] += grade;
      return grade !== 0;
    });
  }
  // A C++ name has several words.
  if (words.length && words[0] !== phrase) {
    const byPhrase = nameGrader(build, phrase, false);
    for (const row of rows) scores[row] += words.length * byPhrase(row);
  }
  return {rows: words.length ? rows.sort((a, b) => scores[b] - scores[a] || a - b) : rows, scores};
}

// The rows that match `text`, the best first, and their scores. Only if there are none do the explanations count, and
// single bytes, and the first digits of an address.
function searchRows(build, text) {
  const readelfLine = /^([0-9a-f]{12,16})\s+[0-9a-f]{12,16}\s+(R_\w+)(?:\s+[0-9a-f]{16}\s+([^\s@]+))?.*/s;
  const phrase = text.trim().replace(readelfLine, "$1 $2 $3").replace("@@", "@").replace("[...]", " ").trim();
  const isFormula = phrase !== "" && build.rules.some(({formula}) => formula === phrase);
  const found = isFormula ? null : gradeRows(build, phrase, false);
  return found?.rows.length ? found : {...gradeRows(build, phrase, true), isLoose: true};
}
