// One explained library. Its relocations stay in typed arrays, a column each, and become objects only to be shown.

// A column is base64 of LEB128 numbers, each the zigzag-coded difference from the one before.
function readColumn(text, count) {
  const bytes = atob(text);
  const column = new BigUint64Array(count);
  const halves = new Uint32Array(column.buffer);  // BigInt arithmetic would take several times as long
  let position = 0, low = 0, high = 0;
  for (let row = 0; row < count; ++row) {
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
  return column;
}

// For a column of indexes, where -1 means none.
function readIndexes(text, count) {
  const halves = new Int32Array(readColumn(text, count).buffer);
  const indexes = new Int32Array(count);
  for (let row = 0; row < count; ++row) indexes[row] = halves[2 * row];
  return indexes;
}

// For a column whose numbers a Number holds exactly.
function readNumbers(text, count) {
  const halves = new Uint32Array(readColumn(text, count).buffer);
  const numbers = new Float64Array(count);
  for (let row = 0; row < count; ++row) numbers[row] = halves[2 * row] + halves[2 * row + 1] * 2 ** 32;
  return numbers;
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
    this.column.distance = readNumbers(data.columns.distance, this.count);
    this.columns = null;
    this.sections.forEach((section) => (section.relocations = 0));
    this.column.section.forEach((section) => section >= 0 && ++this.sections[section].relocations);
  }

  // Pictures work in distances from the image's first page, which a Number holds exactly.
  distanceOf(linkAddress) { return Number(BigInt(linkAddress) - this.start); }
  runAddress(distance) { return BigInt(this.base) + BigInt(distance); }

  // Such as "names+0x8".
  labelled(index, address) {
    if (index < 0) return "";
    const [name, start] = this.labels[index];
    return address === BigInt(start) ? name : `${name}+${hex(address - BigInt(start))}`;
  }

  relocation(row) {
    const column = this.column;
    const place = this.start + BigInt(column.distance[row]);
    const rule = this.rules[column.rule[row]];
    const symbol = this.symbols[column.symbol[row]];
    const addend = column.addend[row];
    const target = addend + this.bias - BigInt(this.base) + this.start;
    return {
      place, rule, symbol, addend,
      section: this.sections[column.section[row]]?.name ?? "",
      before: column.before[row] | column.before_high[row] << 64n,
      value: rule.status === "written" || rule.status === "absent" ? column.value[row] : null,
      owner: this.labelled(column.owner[row], place),
      target: this.labelled(column.target[row], BigInt.asUintN(64, target)),
    };
  }

  // What each letter of a formula stands for, and its number.
  terms({place, symbol, addend}) {
    return {
      S: ["the symbol", symbol.value ?? `&${symbol.name}`],
      A: ["the addend", signedHex(addend)],
      B: ["the load bias", signedHex(this.bias)],
      P: ["the place", hex(this.runAddress(place - this.start))],
      Z: ["the symbol's size", symbol.size],
      L: ["the provider", symbol.provider ?? "?"],
    };
  }

  working(relocation) {
    const terms = this.terms(relocation);
    return relocation.rule.formula.replace(/[SABPZL]/g, (letter) => terms[letter][1]).replace("+ -", "- ");
  }

  // The rows that have every word of `text` and pass the filters. Each name is tested once, however many rows share it.
  select({text, type, section, provider, page}) {
    const {rule, symbol, section: sectionOf, owner, target, distance} = this.column;
    const flags = (list, test) => Uint8Array.from(list, (item) => (test(item) ? 1 : 0));
    const rows = new Uint32Array(this.count);
    let count = 0;

    const ruleFits = flags(this.rules, (item) => !type || item.type === type);
    const symbolFits = flags(this.symbols, (item) => !provider || providerName(item) === provider);
    const sectionFits = flags(this.sections, (item) => item.name === section);
    for (let row = 0; row < this.count; ++row) {
      if (!ruleFits[rule[row]] || !symbolFits[symbol[row]] || (section && !sectionFits[sectionOf[row]])) continue;
      if (page === null || Math.floor(distance[row] / this.page_size) === page) rows[count++] = row;
    }

    this.searchable ??= [
      this.rules.map((item) => `${item.type} ${item.table} ${item.status}`),
      this.symbols.map((item) => `${item.name}@${item.version ?? ""} ${item.demangled ?? ""} ${providerName(item)}`),
      this.sections.map((item) => item.name),
      this.labels.map(([name]) => name),
    ].map((names) => names.map((name) => name.toLowerCase()));
    for (const word of text.toLowerCase().split(/\s+/).filter(Boolean)) {
      const [inRule, inSymbol, inSection, inLabel] =
        this.searchable.map((names) => flags(names, (name) => name.includes(word)));
      // An address may be given as linked or as loaded.
      const address = /^0x[0-9a-f]+$/.test(word) ? BigInt(word) : null;
      const [linked, loaded] =
        address === null ? [-1, -1] : [address - this.start, address - BigInt(this.base)].map(Number);
      let kept = 0;
      for (let position = 0; position < count; ++position) {
        const row = rows[position];
        if (inRule[rule[row]] || inSymbol[symbol[row]] || (sectionOf[row] >= 0 && inSection[sectionOf[row]]) ||
            (owner[row] >= 0 && inLabel[owner[row]]) || (target[row] >= 0 && inLabel[target[row]]) ||
            distance[row] === linked || distance[row] === loaded) {
          rows[kept++] = row;
        }
      }
      count = kept;
    }
    return rows.subarray(0, count);
  }

  // Among `rows`, the position of the one that does the same job as a relocation of another build; or -1.
  counterpart(rows, other) {
    const name = other.symbol.name;
    const stem = (label) => label.replace(/\+0x[0-9a-f]+$/, "");
    const symbols = Uint8Array.from(this.symbols, (item) => (item.name === name ? 1 : 0));
    const owners = Uint8Array.from(this.labels, ([label]) => (label === stem(other.owner) ? 1 : 0));
    const targets = Uint8Array.from(this.labels, ([label]) => (label === stem(other.target) ? 1 : 0));
    const {symbol, owner, target, rule} = this.column;
    let best = -1, bestScore = 0;
    rows.forEach((row, position) => {
      if (!symbols[symbol[row]]) return;
      const {job, is_tls} = this.rules[rule[row]];
      const sharesOwner = owners[owner[row]] === 1, sharesTarget = targets[target[row]] === 1;
      if (!(name || sharesOwner || sharesTarget || (is_tls && other.rule.is_tls))) return;
      const sharesPlace = sharesOwner && this.relocation(row).owner === other.owner;
      const score = 1 + 8 * (job === other.rule.job) + 4 * sharesPlace + 2 * sharesTarget + sharesOwner;
      if (score > bestScore) [best, bestScore] = [position, score];
    });
    return best;
  }
}

const providerName = (symbol) => symbol.provider ?? (symbol.is_absent ? "(weak, absent)" : "(unresolved)");
const symbolTitle = (symbol) => (symbol.demangled ?? symbol.name) + (symbol.version ? `@${symbol.version}` : "");
