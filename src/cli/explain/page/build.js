// One explained library. Its relocations stay in typed arrays, a column each, and become objects only to be shown.

// A column is base64 of LEB128 numbers, each the zigzag-coded difference from the one before. Where the text
// ends early, the last number repeats.
function readColumn(text, count) {
  const bytes = atob(text);
  const column = new BigUint64Array(count);
  const halves = new Uint32Array(column.buffer);  // BigInt arithmetic would take several times as long
  let position = 0, low = 0, high = 0, row = 0;
  for (; position < bytes.length; ++row) {
    let byte = bytes.charCodeAt(position++);
    const isNegative = byte & 1;
    let stepLow = (byte & 0x7f) >> 1, stepHigh = 0;
    for (let shift = 6; byte & 0x80; shift += 7) {
      byte = bytes.charCodeAt(position++);
      const bits = byte & 0x7f;
      if (shift < 32) stepLow |= bits << shift;
      if (shift > 25) stepHigh |= shift < 32 ? bits >>> (32 - shift) : bits << (shift - 32);
    }
    const sum = low + ((isNegative ? ~stepLow : stepLow) >>> 0);
    high = (high + (isNegative ? ~stepHigh : stepHigh) + (sum > 0xffffffff ? 1 : 0)) >>> 0;
    low = sum >>> 0;
    halves[2 * row] = low;
    halves[2 * row + 1] = high;
  }
  return row === 0 ? column : column.fill(column[row - 1], row);
}

// For a column of indexes, where -1 means none.
function readIndexes(text, count) {
  const halves = new Int32Array(readColumn(text, count).buffer);
  const indexes = new Int32Array(count);
  for (let row = 0; row < count; ++row) indexes[row] = halves[2 * row];
  return indexes;
}

// For a column of signed numbers, which a Number holds exactly.
function readNumbers(text, count) {
  const halves = new Int32Array(readColumn(text, count).buffer);
  const numbers = new Float64Array(count);
  for (let row = 0; row < count; ++row) numbers[row] = (halves[2 * row] >>> 0) + halves[2 * row + 1] * 2 ** 32;
  return numbers;
}

// As rows.filter(test), which is several times slower on a typed array.
function keep(rows, test) {
  const kept = new Uint32Array(rows.length);
  let count = 0;
  for (let position = 0; position < rows.length; ++position) if (test(rows[position])) kept[count++] = rows[position];
  return kept.subarray(0, count);
}

class Build {
  constructor(data) {
    Object.assign(this, data);
    this.bias = data.bias.startsWith("-") ? -BigInt(data.bias.slice(1)) : BigInt(data.bias);
    this.start = BigInt(data.address);  // the first page, as linked
    this.page_count = data.size / data.page_size;
    this.column = {};
    for (const name of ["addend", "before", "before_high", "value"]) {
      this.column[name] = readColumn(data.columns[name], this.count);
    }
    for (const name of ["rule", "symbol", "section", "owner", "target"]) {
      this.column[name] = readIndexes(data.columns[name], this.count);
    }
    for (const name of ["distance", "tls_offset", "owner_offset", "target_offset"]) {
      this.column[name] = readNumbers(data.columns[name], this.count);
    }
    this.columns = null;
    this.link = data.link ? new Link(data.link, this.count) : null;
    this.sections.forEach((section) => (section.relocations = 0));
    this.allRows = new Uint32Array(this.count);
    for (let row = 0; row < this.count; ++row) {
      this.allRows[row] = row;
      if (this.column.section[row] >= 0) ++this.sections[this.column.section[row]].relocations;
    }
    this.writtenSections = [...this.sections.filter(({relocations}) => relocations),
                            ...this.link?.inputs.filter(({name}) => name.startsWith(".debug")) ?? []]
      .map(({name}) => name);
  }

  // Pictures work in distances from the image's first page, which a Number holds exactly.
  distanceOf(linkAddress) { return Number(BigInt(linkAddress) - this.start); }
  runAddress(distance) { return BigInt(this.base) + BigInt(distance); }

  // Its text is such as "names+0x8". An offset into a TLS block shows even if it is zero.
  spot(index, offset, isTlsOffset = false) {
    if (index < 0) return null;
    const [name, isSymbol] = this.labels[index];
    return {name, isSymbol, offset, text: offset || (isTlsOffset && !isSymbol) ? `${name}+${hex(offset)}` : name};
  }

  relocation(row) {
    const column = this.column;
    const place = column.distance[row] < 0 ? null : this.start + BigInt(column.distance[row]);
    const patch = this.link?.patch(row) ?? null;
    const rule = this.rules[column.rule[row]];
    const symbol = this.symbols[column.symbol[row]];
    const addend = column.addend[row];
    return {
      row, place, rule, symbol, addend, patch,
      site: patch ? `${patch.input.name}+${hex(patch.offset)}` : `${this.image_base ? "RVA " : ""}${hex(place)}`,
      section: patch?.input.name ?? this.sections[column.section[row]]?.name ?? "",
      before: column.before[row] | column.before_high[row] << 64n,
      value: rule.status === "written" || rule.status === "absent" ? column.value[row] : null,
      owner: this.spot(column.owner[row], column.owner_offset[row]),
      target: this.spot(column.target[row], column.target_offset[row], column.tls_offset[row] >= 0),
      tlsOffset: column.tls_offset[row] < 0 ? null : column.tls_offset[row],
    };
  }

  // The number that each letter of a formula stands for.
  terms({place, rule, symbol, addend, value, patch}) {
    const unknown = rule.base === "T" ? `tp_offset(${symbol.name})` : `&${symbol.name}`;
    return {
      S: symbol.value ?? unknown, A: signedHex(addend), B: signedHex(this.bias), Z: symbol.size,
      P: place === null ? null : hex(this.runAddress(place - this.start)),
      L: symbol.provider ?? "?", GOT: this.link?.got,
      [rule.base]: value === null || !patch ? unknown : hex(patch.base),
    };
  }

  working(relocation) {
    const terms = this.terms(relocation);
    return relocation.rule.formula.replace(/\b[A-Z]+\b/g, (letter) => terms[letter]).replace("+ -", "- ");
  }

  // A function that tells whether a row passes the filters. An empty one passes all.
  filterBy({type, section, provider, member, page}) {
    const {rule, symbol, section: sectionOf, distance} = this.column;
    const rules = Uint8Array.from(this.rules, (item) => !type || item.type === type);
    const symbols = Uint8Array.from(this.symbols, (item) => !provider || providerName(item) === provider);
    const sections = Uint8Array.from(this.sections, (item) => item.name === section);
    const start = /^0x[0-9a-f]+$/.test(page) ? this.distanceOf(page) : NaN;
    const inputOf = (row) => this.link?.inputs[this.link.column.input[row]];
    return (row) => rules[rule[row]] && symbols[symbol[row]] && (!member || inputOf(row)?.member === member) &&
                    (!section || sections[sectionOf[row]] || inputOf(row)?.name === section) &&
                    (!page || (distance[row] >= start && distance[row] < start + this.page_size));
  }
}

const outcomes = {unresolved: "nothing defines the symbol", at_run_time: "known only at run time"};
const providerName = (symbol) =>
  symbol.provider ?? (symbol.is_unsought ? "(not sought)" : symbol.is_absent ? "(weak, absent)" : "(unresolved)");
const plainName = (symbol) => symbol.demangled ?? symbol.name;
const symbolTitle = (symbol) => plainName(symbol) + (symbol.version ? `@${symbol.version}` : "");
const shortType = (type) => type.replace(/^(R_X86_64|R_AARCH64|IMAGE_REL_BASED)_/, "");
