// Which relocation of one build does what a relocation of another does. It must refer to the same thing, or else fill
// the same place. Names decide where both builds have them, as each lays its data out in its own way.

const dynamicTlsJobs = ["tls_module", "tls_descriptor"];

// A function that says why a row of `build` corresponds to `wanted`, and how well; or gives null.
function likenessTo(build, wanted) {
  const {rule, symbol, addend, tls_offset, owner, owner_offset, target, target_offset} = build.column;
  const subject = wanted.symbol.name
    ? {name: plainName(wanted.symbol), offset: Number(BigInt.asIntN(64, wanted.addend))}
    : wanted.target?.isSymbol ? wanted.target : null;
  const labelsCalled = (name) => Uint8Array.from(build.labels, ([label, isSymbol]) => isSymbol && label === name);
  const targets = labelsCalled(subject?.name), owners = labelsCalled(wanted.owner?.name);
  const symbols = Uint8Array.from(build.symbols, (item) =>
    (wanted.symbol.name ? item.name === wanted.symbol.name : plainName(item) === subject?.name));

  const reasonFor = (row, {job, is_tls}, isSamePlace) => {
    const hasSymbol = build.symbols[symbol[row]].name !== "";
    const isSame = hasSymbol ? symbols[symbol[row]] && Number(BigInt.asIntN(64, addend[row])) === subject.offset
                             : targets[target[row]] && target_offset[row] === subject.offset;
    if (isSame) return "the same symbol and addend";
    if (subject && (hasSymbol || build.labels[target[row]]?.[1])) return null;
    if (isSamePlace) return "the same place";
    if (!is_tls || hasSymbol || wanted.symbol.name) return null;
    if (tls_offset[row] >= 0 && wanted.tlsOffset !== null) {
      return tls_offset[row] === wanted.tlsOffset ? "the same offset in the TLS block" : null;
    }
    // One module id serves all of a library's own variables.
    return dynamicTlsJobs.includes(job) && dynamicTlsJobs.includes(wanted.rule.job) ? "the same TLS block" : null;
  };
  return (row) => {
    const own = build.rules[rule[row]];
    if (own.is_tls !== wanted.rule.is_tls) return null;
    const isSameOwner = owners[owner[row]] === 1;
    const isSamePlace = isSameOwner && owner_offset[row] === wanted.owner.offset;
    const reason = reasonFor(row, own, isSamePlace);
    return reason && {row, reason, score: 4 * (own.job === wanted.rule.job) + 2 * isSamePlace + isSameOwner};
  };
}

function closestRows(build, wanted) {
  const likenessOf = likenessTo(build, wanted);
  let best = [];
  for (let row = 0; row < build.count; ++row) {
    const found = likenessOf(row);
    if (!found || found.score < best[0]?.score) continue;
    if (found.score > best[0]?.score) best = [];
    best.push(found);
  }
  return best;
}

// Gives {row, reason, choices}, or null. Of several that do equally well, the second goes with the second.
function counterpartOf(from, row, build) {
  const wanted = from.relocation(row);
  const choices = closestRows(build, wanted);
  if (choices.length === 0) return null;
  const turn = choices.length > 1 ? closestRows(from, wanted).findIndex((twin) => twin.row === row) : 0;
  return {...choices[Math.min(Math.max(turn, 0), choices.length - 1)], choices: choices.length};
}
