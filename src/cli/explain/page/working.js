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

function drawWorking(build, relocation) {
  const {place, rule, symbol, section, before, value, owner, target, tlsOffset} = relocation;
  const terms = build.terms(relocation);
  const letters = [...new Set(rule.formula.match(/[SABPZL]/g))];
  const numbers = build.working(relocation);
  return [
    html("h4", {}, `${rule.type} at ${build.image_base ? "RVA " : ""}${hex(place)}`),
    html("p", {}, rule.meaning),
    rule.formula ? html("div", {class: "sum"},
      html("div", {class: "formula"}, rule.formula),
      value === null || numbers !== hex(value) ? html("div", {class: "numbers"}, `= ${numbers}`) : null,
      html("div", {class: `result ${rule.status}`}, value === null ? outcomes[rule.status] : `= ${hex(value)}`)) : null,
    html("table", {},
      letters.map((letter) => line(letter, terms[letter][1], aside(terms[letter][0]))),
      symbol.name ? line("symbol", symbolTitle(symbol), aside(`from ${providerName(symbol)}`)) : null,
      symbol.demangled ? line("mangled", symbol.name) : null,
      rule.job === "copy" ? line("copies", counted(Number(symbol.size), "byte")) : null,
      target ? line("refers to", target.text) : null,
      tlsOffset !== null ? line("TLS offset", hex(tlsOffset), aside(`in the block of ${providerName(symbol)}`)) : null,
      line("place", terms.P[1], aside([owner?.text, section && `in ${section}`].filter(Boolean).join(" "))),
      line("table", rule.table),
      rule.width ? line("before", drawBytes(before, rule.width)) : null,
      rule.width ? line("after", drawBytes(value, rule.width, before)) : null),
  ].filter(Boolean);
}
