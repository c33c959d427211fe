// What an object file or an archive adds to a build: each relocation's part in the link, and the slots and stubs.

class Link {
  constructor(data, rowCount) {
    const {count, image_size, got, instructions} = data;
    Object.assign(this, {count, image_size, got, instructions});
    this.inputs = data.inputs.map(([member, name]) => ({member, name}));
    this.sequences = data.sequences.map(([rows, result, value]) => ({rows, result, value}));
    this.slots = data.slots.map(([address, holds, symbol, rows]) => ({address, holds, symbol, rows, stub: null}));
    this.stubs = data.stubs.map(([address, slot, ...code]) => (this.slots[slot].stub = {address, code}));
    this.slotFilledBy = new Map(this.slots.flatMap((slot) => slot.rows.map((row) => [row, slot])));
    this.column = {};
    for (const [name, text] of Object.entries(data.columns)) {
      const read = ["base", "after"].includes(name) ? readColumn
        : ["offset", "detour"].includes(name) ? readNumbers : readIndexes;
      this.column[name] = read(text, rowCount);
    }
  }

  instruction(index) {
    if (index < 0) return null;
    const [, digits, text] = /^(\w+) (.*)/s.exec(this.instructions[index]);
    return {word: BigInt(`0x${digits.match(/../g).reverse().join("")}`), size: digits.length / 2, text};
  }

  // Null for a row that the link has made for the loader.
  patch(row) {
    if (row >= this.count) return null;
    const {input, offset, base, after, lag, slot, stub, sequence, load_row, detour, field_at, old_code, new_code} =
      this.column;
    return {
      input: this.inputs[input[row]], offset: offset[row], base: base[row], after: after[row], lag: lag[row],
      slot: this.slots[slot[row]], stub: this.stubs[stub[row]], sequence: this.sequences[sequence[row]],
      loadRow: load_row[row], detour: detour[row], fieldAt: field_at[row],
      oldCode: this.instruction(old_code[row]), newCode: this.instruction(new_code[row]),
    };
  }

  // The row that starts the sequence which `row` is a part of.
  headOf(row) { return this.sequences[this.column.sequence[row]]?.rows[0] ?? row; }
}

// A button that chooses another row.
function rowButton(build, row, pick) {
  const {rule, site} = build.relocation(row);
  return html("button", {class: "jump", click: () => pick(row)}, `${shortType(rule.type)} at ${site}`);
}

// The place's bits from the highest, 32 to a strip, above and below each other. The field is boxed, and says which
// bits of the value it takes.
function drawBits({rule: {field, width}, before}, after) {
  const strips = [];
  for (let top = 8 * width - 1; top >= 0; top -= 32) {
    const bits = Array.from({length: Math.min(32, top + 1)}, (_, index) => BigInt(top - index));
    const cells = (word, gridRow) => bits.map((bit) => {
      const isInField = BigInt(field.mask) >> bit & 1n, digit = (word ?? before) >> bit & 1n;
      const classes = [isInField && "field", digit !== (before >> bit & 1n) && "changed"].filter(Boolean).join(" ");
      return html("span", {class: classes, title: `bit ${bit}`, style: `grid-row: ${gridRow}`},
                  word === null && isInField ? "?" : String(digit));
    });
    const labels = field.bits.map(({high, low, at}) => {
      const [first, last] = [Math.min(at + high - low, top), Math.max(at, top - 31)];
      return html("i", {style: `grid-area: 3 / ${top - first + 1} / 4 / ${top - last + 2}`},
                  `${first - at + low}:${last - at + low}`);
    });
    strips.push(html("div", {class: "bits"}, cells(before, 1), cells(after, 2), labels));
  }
  const range = field.least === null ? "" : ` The value must lie from ${field.least} to ${field.greatest}.`;
  return html("div", {class: "picture", role: "group", "aria-label": "The bits before and after"}, strips,
              html("p", {class: "faint"}, `Before and after, with the numbers of the value's bits below.${range}`));
}

// The instruction or the data that a relocation changes.
function drawChange(relocation) {
  const {rule, before, value, patch: {oldCode, newCode, fieldAt, detour, after}} = relocation;
  if (rule.width === 0) return oldCode ? [html("table", {}, line("marks", oldCode.text))] : [];
  if (detour) {
    return [html("p", {}, `That is out of range, so ${oldCode?.text ?? "the instruction"} moves to a detour at ` +
                          `${hex(detour)}, which has the whole address.`)];
  }
  const known = value === null ? null : after, shift = BigInt(8 * fieldAt);
  const [word, size] = oldCode ? [oldCode.word, oldCode.size] : [before, rule.width];
  const state = (name, code, bytes) => line(name, code ? html("div", {class: "code"}, code.text) : null, bytes);
  return [
    html("table", {}, state("before", oldCode, drawBytes(word, size)),
         state("after", newCode, drawBytes(known === null ? null : word ^ (before ^ known) << shift, size, word))),
    drawBits(relocation, known),
  ];
}

// Lines for the working, about what else a row leads to.
function drawRelations(build, {row, patch}, pick) {
  const mostPartners = 8;
  const buttons = (rows) => rows.map((other) => rowButton(build, other, pick));
  const slot = patch ? patch.slot : build.link.slotFilledBy.get(row), stub = patch ? patch.stub : slot?.stub;
  const partners = patch?.sequence?.rows.filter((other) => other !== row) ?? [];
  const {result, value} = patch?.sequence ?? {};
  return [
    partners.length ? line("goes with", buttons(partners.slice(0, mostPartners)),
                           partners.length > mostPartners ? aside(`and ${partners.length - mostPartners} more`) : null)
                    : null,
    partners.length ? line("to make", value ? `${result}, ${value}` : result) : null,
    stub ? line("stub", `at ${stub.address}`, stub.code.map((text) => html("div", {class: "code"}, text))) : null,
    slot ? line("GOT slot", `at ${slot.address}`, aside(`holds ${slot.holds}`)) : null,
    patch && slot?.rows.length ? line("filled by", buttons(slot.rows)) : null,
    patch?.loadRow >= 0 ? line("becomes", buttons([patch.loadRow])) : null,
  ];
}

function drawSlots(build, _width, show) {
  if (!build.link) return html("p", {class: "faint"}, "It is linked already.");
  if (build.link.slots.length === 0) return html("p", {class: "faint"}, "It needs none.");
  const mostSlots = 1000, {slots} = build.link;
  const rows = slots.slice(0, mostSlots).map(({address, holds, symbol, rows: filling, stub}) =>
    html("tr", filling.length ? action("mono", () => show({}, filling[0])) : {class: "mono"},
         html("td", {}, address), html("td", {}, symbol, html("span", {class: "faint"}, symbol ? `: ${holds}` : holds)),
         html("td", {}, filling.map((row) => shortType(build.relocation(row).rule.type)).join(", ") || "the link"),
         html("td", {title: stub?.code.join("\n") ?? ""}, stub?.address ?? "")));
  return html("div", {class: "scrolls"},
    html("table", {}, html("tr", {}, ["slot", "for", "filled by", "stub"].map((name) => html("th", {}, name))), rows),
    slots.length > mostSlots
      ? html("p", {class: "faint"}, `The section .got lists the other ${grouped(slots.length - mostSlots)}.`) : null);
}
