// The searchable table of one build, and the working of its chosen row. Only the rows in sight exist as elements.

const rowHeight = 24;
const tallestElement = 8e6;  // browsers cap heights, so beyond this a pixel of scrolling covers more than one of rows

function drawBytes(word, width, other) {
  const byteOf = (value, index) => Number(value >> BigInt(8 * index) & 0xffn);
  return Array.from({length: width}, (_, index) => {
    if (word === null) return html("span", {class: "faint"}, "??");
    const byte = byteOf(word, index);
    const isChanged = byte !== byteOf(other ?? word, index);
    return html("span", {class: isChanged ? "changed" : ""}, byte.toString(16).padStart(2, "0"));
  });
}

function drawWorking(build, relocation) {
  const {place, rule, symbol, section, before, value, owner, target} = relocation;
  const terms = build.terms(relocation);
  const line = (name, ...content) => html("tr", {}, html("th", {}, name), html("td", {class: "mono"}, ...content));
  const aside = (text) => html("span", {class: "faint"}, ` ${text}`);
  const letters = [...new Set(rule.formula.match(/[SABPZL]/g))];
  const numbers = build.working(relocation);
  const outcome = rule.status === "unresolved" ? "nothing defines the symbol" : "only a run can tell";
  return [
    html("h4", {}, `${rule.type} at ${hex(place)}`),
    html("p", {}, rule.meaning),
    rule.width ? html("div", {class: "sum"},
      html("div", {class: "formula"}, rule.formula),
      value === null || numbers !== hex(value) ? html("div", {class: "numbers"}, `= ${numbers}`) : null,
      html("div", {class: `result ${rule.status}`}, value === null ? outcome : `= ${hex(value)}`)) : null,
    html("table", {},
      letters.map((letter) => line(letter, terms[letter][1], aside(terms[letter][0]))),
      symbol.name ? line("symbol", symbolTitle(symbol), aside(`from ${providerName(symbol)}`)) : null,
      symbol.demangled ? line("mangled", symbol.name) : null,
      target ? line("refers to", target) : null,
      line("place", terms.P[1], aside([owner, section && `in ${section}`].filter(Boolean).join(" "))),
      line("table", rule.table),
      rule.width ? line("before", html("div", {class: "bytes"}, drawBytes(before, rule.width))) : null,
      rule.width ? line("after", html("div", {class: "bytes"}, drawBytes(value, rule.width, before))) : null),
  ].filter(Boolean);
}

class RelocationTable {
  // There is room for `mostRows` if they fit. `onChoose(relocation)` hears of the user's choices.
  constructor(build, card, mostRows, onChoose) {
    Object.assign(this, {build, onChoose, position: -1, rows: new Uint32Array(0)});
    this.filter = {text: "", type: "", section: "", provider: "", page: null};

    const menu = (key, names) =>
      html("select", {"aria-label": key, change: (event) => this.refine({[key]: event.target.value})},
           html("option", {value: ""}, `any ${key}`),
           [...new Set(names)].map((name) => html("option", {value: name}, name)));
    this.menus = {
      type: menu("type", build.by_type.map(({type}) => type)),
      section: menu("section", build.sections.filter(({relocations}) => relocations).map(({name}) => name)),
      provider: menu("provider", build.symbols.map(providerName)),
    };
    this.pageButton = html("button", {class: "on", title: "Show all pages", click: () => this.refine({page: null})});
    this.tally = html("output");
    this.frame = html("div", {class: "frame"});
    this.spacer = html("div");
    this.scroller = html("div", {class: "rows", tabindex: 0, role: "listbox", "aria-label": "Relocations",
                                 scroll: () => this.drawRows(), keydown: (event) => this.step(event)},
                         html("div", {class: "window"}, this.frame), this.spacer);
    this.scroller.style.setProperty("--needed", `${Math.min(mostRows, 100) * rowHeight + 1}px`);
    this.working = html("div", {class: "working", "aria-live": "polite"});
    card.append(html("div", {class: "browser"},
      html("div", {},
        html("div", {class: "filters"}, Object.values(this.menus), this.pageButton, this.tally),
        html("div", {class: "row heads"},
             ["place", "section", "type", "symbol", "provider"].map((name) => html("span", {}, name))),
        this.scroller),
      this.working));
    this.refine({});
  }

  refine(change) {
    const {page} = Object.assign(this.filter, change);
    for (const [key, menu] of Object.entries(this.menus)) {
      menu.value = this.filter[key];
      menu.classList.toggle("on", menu.value !== "");
    }
    this.pageButton.hidden = page === null;
    this.pageButton.textContent = `page ${hex(this.build.start + BigInt((page ?? 0) * this.build.page_size))} ×`;
    this.rows = this.build.select(this.filter);
    this.tally.textContent = `${grouped(this.rows.length)} of ${grouped(this.build.count)}`;
    this.spacer.style.height = `${Math.min(this.rows.length * rowHeight, tallestElement)}px`;
    this.scroller.scrollTop = 0;
    this.choose(this.rows.length ? 0 : -1, "No relocation matches.");
  }

  // Pixels of rows for each pixel of scrolling.
  get gearing() {
    const height = this.rows.length * rowHeight, view = this.scroller.clientHeight;
    return height > tallestElement ? (height - view) / (tallestElement - view) : 1;
  }

  drawRows() {
    const view = this.scroller.clientHeight, top = this.scroller.scrollTop * this.gearing;
    const first = Math.floor(top / rowHeight), end = Math.min(this.rows.length, Math.ceil((top + view) / rowHeight));
    const rows = [];
    for (let position = first; position < end; ++position) rows.push(this.drawRow(position));
    if (rows.length) rows[0].style.marginTop = `${first * rowHeight - top}px`;
    this.frame.style.height = `${view}px`;
    this.frame.replaceChildren(...rows);
  }

  drawRow(position) {
    const {place, rule, symbol, section, target} = this.build.relocation(this.rows[position]);
    const name = symbol.name ? symbolTitle(symbol) : target && `→ ${target}`;
    return html("div", {class: "row", role: "option", "aria-selected": position === this.position,
                        click: () => this.pick(position)},
      html("span", {}, hex(place)), html("span", {}, section), html("span", {class: rule.status}, rule.type),
      html("span", {class: symbol.name ? "" : "faint", title: visible(name)}, name),
      html("span", {class: rule.status === "unresolved" ? "unresolved" : "faint"}, providerName(symbol)));
  }

  choose(position, textForNone) {
    this.position = position;
    if (position < 0) {
      this.working.replaceChildren(html("p", {class: "faint"}, textForNone));
    } else {
      const top = position * rowHeight, {gearing, scroller} = this;
      const lowest = Math.ceil((top + rowHeight - scroller.clientHeight) / gearing);
      scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, lowest), Math.floor(top / gearing));
      this.working.replaceChildren(...drawWorking(this.build, this.build.relocation(this.rows[position])));
    }
    this.drawRows();
  }

  pick(position) {
    this.choose(position);
    this.onChoose(this.build.relocation(this.rows[position]));
  }

  follow(relocation) {
    this.choose(this.build.counterpart(this.rows, relocation), "No listed relocation of this build corresponds.");
  }

  step(event) {
    const screen = Math.floor(this.scroller.clientHeight / rowHeight);
    const distance =
      {ArrowDown: 1, ArrowUp: -1, PageDown: screen, PageUp: -screen, End: Infinity, Home: -Infinity}[event.key];
    if (distance === undefined || !this.rows.length) return;
    event.preventDefault();
    this.pick(Math.max(0, Math.min(this.rows.length - 1, this.position + distance)));
  }
}
