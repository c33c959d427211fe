// Which relocation of one build does what a relocation of another does. It must refer to the same thing, or else fill
// the same place. Names decide where both builds have them, as each lays its data out in its own way.

const dynamicTlsJobs = ["tls_module", "tls_descriptor"];

// What a relocation refers to, as a name and an offset from that. Null if only a section names it.
function subjectOf({symbol, target, addend, patch}) {
  if (!symbol.name || symbol.is_anonymous) return target?.isSymbol ? target : null;
  return {name: plainName(symbol), offset: Number(BigInt.asIntN(64, addend)) + (patch?.lag ?? 0)};
}

// A function that says why a row of `build` corresponds to `wanted`, and how well; or gives null.
function likenessTo(build, wanted) {
  const {rule, symbol, addend, tls_offset, owner, owner_offset, target, target_offset} = build.column;
  const subject = subjectOf(wanted), isNamed = ({name, is_anonymous}) => name !== "" && !is_anonymous;
  const labelsCalled = (name) => Uint8Array.from(build.labels, ([label, isSymbol]) => isSymbol && label === name);
  const targets = labelsCalled(subject?.name), owners = labelsCalled(wanted.owner?.name);
  const symbols = Uint8Array.from(build.symbols, (item) =>
    (isNamed(wanted.symbol) ? item.name === wanted.symbol.name : plainName(item) === subject?.name));
  const offsetOf = (row) => Number(BigInt.asIntN(64, addend[row])) + (build.link?.column.lag[row] ?? 0);
  const isCode = wanted.rule.area === "code";

  const reasonFor = (row, {job, is_tls}, isSamePlace) => {
    const hasSymbol = isNamed(build.symbols[symbol[row]]);
    const isSame = hasSymbol ? symbols[symbol[row]] && offsetOf(row) === subject.offset
                             : targets[target[row]] && target_offset[row] === subject.offset;
    if (isSame) return `the same symbol and ${wanted.patch ? "offset from it" : "addend"}`;
    if (subject && (hasSymbol || build.labels[target[row]]?.[1])) return null;
    if (isSamePlace) return "the same place";
    if (!is_tls || hasSymbol || isNamed(wanted.symbol)) return null;
    if (tls_offset[row] >= 0 && wanted.tlsOffset !== null) {
      return tls_offset[row] === wanted.tlsOffset ? "the same offset in the TLS block" : null;
    }
    // One module id serves all of a library's own variables.
    return dynamicTlsJobs.includes(job) && dynamicTlsJobs.includes(wanted.rule.job) ? "the same TLS block" : null;
  };
  return (row) => {
    const own = build.rules[rule[row]];
    if (own.is_tls !== wanted.rule.is_tls || own.area !== wanted.rule.area) return null;
    const isSameOwner = owners[owner[row]] === 1;
    // Code corresponds best within one function, at no particular place in that. But each build inlines and splits
    // functions in its own way.
    const isElsewhere = isCode && wanted.owner && !isSameOwner;
    const isSamePlace = !isCode && isSameOwner && owner_offset[row] === wanted.owner.offset;
    const reason = reasonFor(row, own, isSamePlace);
    const isHead = (build.link?.headOf(row) ?? row) === row;
    const score = 16 * !isElsewhere + 8 * (own.job === wanted.rule.job) + 4 * isHead + 2 * isSamePlace + isSameOwner;
    return reason && {row, reason: isElsewhere ? `${reason}, in another function` : reason, score};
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
  const head = from.link?.headOf(row) ?? row;
  const turn = choices.length > 1 ? closestRows(from, wanted).findIndex((twin) => [row, head].includes(twin.row)) : 0;
  return {...choices[Math.min(Math.max(turn, 0), choices.length - 1)], choices: choices.length};
}
