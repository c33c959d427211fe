// The working of one relocation: its formula, its numbers and its bytes.

function drawBytes(word, width, other) {
  const byteOf = (value, index) => Number(value >> BigInt(8 * index) & 0xffn);
  return html("div", {class: "bytes"}, Array.from({length: width}, (_, index) => {
    if (word === null) return html("span", {class: "faint"}, "??");
    const byte = byteOf(word, index);
    const isChanged = byte !== byteOf(other ?? word, index);
    return html("span", {class: isChanged ? "changed" : ""}, byte.toString(16).padStart(2, "0"));
  }));
}

const line = (name, ...content) => html("tr", {}, html("th", {}, name), html("td", {class: "mono"}, ...content));
const aside = (text) => html("span", {class: "faint"}, ` ${text}`);

// `pick(row)` chooses another row.
function drawWorking(build, relocation, pick) {
  const {place, site, rule, symbol, section, before, value, owner, target, tlsOffset, patch} = relocation;
  const terms = build.terms(relocation);
  const numbers = build.working(relocation), result = value === null ? null : (patch ? signedHex : hex)(value);
  const provider = symbol.member ?? providerName(symbol);
  return [
    html("h4", {}, `${rule.type} at ${site}`),
    html("p", {}, rule.meaning),
    rule.formula ? html("div", {class: "sum"},
      html("div", {class: "formula"}, rule.formula),
      numbers !== result ? html("div", {class: "numbers"}, `= ${numbers}`) : null,
      html("div", {class: `result ${rule.status}`}, result === null ? outcomes[rule.status] : `= ${result}`)) : null,
    ...(patch ? drawChange(relocation) : []),
    html("table", {},
      build.link ? drawRelations(build, relocation, pick) : [],
      Object.entries(rule.terms).map(([letter, meaning]) => line(letter, terms[letter], aside(meaning))),
      symbol.name ? line("symbol", symbolTitle(symbol), aside(`from ${provider}`)) : null,
      symbol.demangled ? line("mangled", symbol.name) : null,
      rule.job === "copy" ? line("copies", counted(Number(symbol.size), "byte")) : null,
      target ? line("refers to", target.text) : null,
      tlsOffset !== null ? line("TLS offset", hex(tlsOffset), aside(`in the block of ${providerName(symbol)}`)) : null,
      place === null ? null
        : line("place", terms.P, aside([owner?.text, section && `in ${section}`].filter(Boolean).join(" "))),
      patch?.input.member ? line("member", patch.input.member) : null,
      line("table", patch ? `.rela${section}` : rule.table),
      rule.width && !patch ? line("before", drawBytes(before, rule.width)) : null,
      rule.width && !patch ? line("after", drawBytes(value, rule.width, before)) : null),
  ].filter(Boolean);
}
