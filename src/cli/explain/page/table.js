// The searchable table of one build, and the working of its chosen row. Only the rows in sight exist as elements.

const tallestElement = 8e6;  // browsers cap heights, so beyond this a pixel of scrolling covers more than one of rows
const noFilter = {type: "", section: "", provider: "", member: "", page: ""};

// Among an object's own rows, those that its link has made must stand out.
const sectionCell = (build, input, name) => `${input ? input.member : build.link ? "loader:" : ""} ${name}`.trimStart();

// In characters: what the place, section, type, symbol and provider of every row need. A long symbol may be cut.
function columnWidths(builds) {
  const longest = (least, most, namesOf) =>
    Math.min(most, builds.flatMap(namesOf).reduce((length, name) => Math.max(length, visible(name).length), least));
  return [
    longest(5, 18, (build) => [hex(build.start + BigInt(build.size))]),
    longest(7, 24, (build) => [...build.writtenSections.map((name) => sectionCell(build, null, name)),
                               ...build.link?.inputs.map((input) => sectionCell(build, input, input.name)) ?? []]),
    longest(4, 40, (build) => build.rules.map(({type}) => type)),
    longest(6, 24, (build) => [...build.symbols.map(symbolTitle), ...build.labels.map(([name]) => `→ ${name}`)]),
    longest(8, 40, (build) => build.symbols.map((symbol) => symbol.member ?? providerName(symbol))),
  ];
}

class RelocationTable {
  // There is room for `mostRows` if they fit. `onChange()` hears when the user changes a filter, and `onPick()` when
  // the user picks a row.
  constructor(build, card, {mostRows, widths, onChange, onPick}) {
    Object.assign(this, {build, widths, onChange, onPick, row: -1, position: -1, rows: [], rowHeight: 24});
    this.filter = {...noFilter};

    const menu = (key, names) =>
      html("select", {"aria-label": key, change: (event) => this.change({[key]: event.target.value})},
           html("option", {value: ""}, `any ${key}`),
           [...new Set(names)].map((name) => html("option", {value: name}, name)));
    this.menus = {
      type: menu("type", [...build.by_type, ...build.rules].map(({type}) => type)),
      section: menu("section", build.writtenSections),
      provider: menu("provider", build.symbols.map(providerName)),
      ...(build.kind === "archive" ? {member: menu("member", build.link.inputs.map(({member}) => member))} : {}),
    };
    this.pageButton = html("button", {class: "on", title: "Show all pages", click: () => this.change({page: ""})});
    this.tally = html("output");
    this.notice = html("div", {class: "notice", role: "status"});
    this.frame = html("div", {class: "frame"});
    this.spacer = html("div");
    this.scroller = html("div", {class: "rows", tabindex: 0, role: "listbox", "aria-label": "Relocations",
                                 scroll: () => this.drawRows(), keydown: (event) => this.step(event)},
                         html("div", {class: "window"}, this.frame), this.spacer);
    this.list = html("div", {class: "list"},
      html("div", {class: "filters"}, Object.values(this.menus), this.pageButton, this.tally), this.notice,
      html("div", {class: "row heads"}, [build.image_base ? "RVA" : "place", "section", "type", "symbol", "provider"]
        .map((name) => html("span", {}, name))),
      this.scroller);
    this.list.style.setProperty("--most-rows", Math.min(mostRows, 100));
    this.list.style.setProperty("--columns", widths.map((width, index) =>
      (index === 3 ? "minmax(0, 1fr)" : `${width + 0.2}ch`)).join(" "));
    this.working = html("div", {class: "working", "aria-live": "polite"});
    card.append(html("div", {class: "browser"}, this.list, this.working));
  }

  // Where the columns do not fit side by side, a row takes two lines.
  fit() {
    const ruler = this.list.appendChild(html("div", {class: "row"}));
    ruler.style.width = `${this.widths.reduce((sum, width) => sum + width + 1.6, 0)}ch`;
    const isStacked = ruler.offsetWidth > this.scroller.clientWidth;
    ruler.remove();
    this.rowHeight = isStacked ? 38 : 24;
    this.list.classList.toggle("stacked", isStacked);
    this.list.style.setProperty("--row-height", `${this.rowHeight}px`);
    this.sizeSpacer();
    this.showChosen();
  }

  sizeSpacer() { this.spacer.style.height = `${Math.min(this.rows.length * this.rowHeight, tallestElement)}px`; }

  // `found` is what searchRows() gave.
  refine(filter, found = this.found) {
    this.found = found;
    Object.assign(this.filter, filter);
    for (const [key, menu] of Object.entries(this.menus)) {
      menu.value = this.filter[key];
      menu.classList.toggle("on", menu.value !== "");
    }
    this.pageButton.hidden = this.filter.page === "";
    this.pageButton.textContent = visible(`page ${this.filter.page} ×`);
    const isFiltered = Object.values(this.filter).some(Boolean);
    this.rows = isFiltered ? keep(found.rows, this.build.filterBy(this.filter)) : found.rows;
    this.tally.textContent = `${grouped(this.rows.length)} of ${grouped(this.build.count)}`;
    this.drawNotice();
    this.sizeSpacer();
    this.scroller.scrollTop = 0;
  }

  change(filter) {
    this.refine(filter);
    this.onChange();
  }

  // With no search, it is plain that a filter hides the rest.
  drawNotice() {
    const hidden = this.found.rows.length - this.rows.length;
    this.notice.replaceChildren();
    if (hidden === 0 || (this.rows.length !== 0 && this.found.rows.length === this.build.count)) return;
    const keys = Object.keys(noFilter).filter((key) => this.filter[key] !== "");
    const clear = () => {
      this.change(noFilter);
      this.scroller.focus({preventScroll: true});
    };
    furnish(this.notice, {}, [`The filter by ${keys.join(" and ")} hides ${counted(hidden, "matching relocation")}. `,
                              html("button", {click: clear}, "Clear it")]);
  }

  // How well the first row fits the search.
  get merit() { return this.rows.length ? this.found.scores[this.rows[0]] + (this.found.isLoose ? 0 : 2 ** 20) : -1; }

  // Pixels of rows for each pixel of scrolling.
  get gearing() {
    const height = this.rows.length * this.rowHeight, view = this.scroller.clientHeight;
    return height > tallestElement ? (height - view) / (tallestElement - view) : 1;
  }

  drawRows() {
    const {rowHeight} = this, view = this.scroller.clientHeight, top = this.scroller.scrollTop * this.gearing;
    const first = Math.floor(top / rowHeight), end = Math.min(this.rows.length, Math.ceil((top + view) / rowHeight));
    const rows = [];
    for (let position = first; position < end; ++position) rows.push(this.drawRow(this.rows[position]));
    if (rows.length) rows[0].style.marginTop = `${first * rowHeight - top}px`;
    this.frame.style.height = `${view}px`;
    this.frame.replaceChildren(...rows);
  }

  drawRow(row) {
    const {place, rule, symbol, section, target, patch} = this.build.relocation(row);
    const name = target?.isSymbol || !symbol.name ? "" : symbolTitle(symbol);
    const cell = (text, classes = "") => html("span", {class: classes, title: visible(text)}, text);
    return html("div", {class: "row", role: "option", "aria-selected": row === this.row, click: () => this.pick(row)},
      cell(hex(patch?.offset ?? place)), cell(sectionCell(this.build, patch?.input, section)),
      cell(rule.type, rule.status), name ? cell(name) : cell(target ? `→ ${target.text}` : "", "faint"),
      cell(symbol.member ?? providerName(symbol), rule.status === "unresolved" ? "unresolved" : "faint"));
  }

  showChosen() {
    if (this.position >= 0) {
      const {gearing, scroller, rowHeight} = this, top = this.position * rowHeight;
      const lowest = Math.ceil((top + rowHeight - scroller.clientHeight) / gearing);
      scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, lowest), Math.floor(top / gearing));
    }
    this.drawRows();
  }

  // `row` is -1 for none, and need not be listed. `remark` goes below the working.
  choose(row, remark = "") {
    this.row = row;
    this.position = this.rows.indexOf(row);
    const isUnlisted = row >= 0 && this.position < 0;
    const text = `${remark}${isUnlisted ? " The search or a filter keeps it off the list." : ""}`.trim();
    const jump = (other) => {
      this.pick(other);
      this.scroller.focus({preventScroll: true});
    };
    this.working.replaceChildren(...(row < 0 ? [] : drawWorking(this.build, this.build.relocation(row), jump)),
                                 ...(text ? [html("p", {class: "remark"}, text)] : []));
    this.showChosen();
  }

  chooseFirst() {
    const none = this.found.rows.length ? "The filters hide every relocation that matches." : "No relocation matches.";
    this.choose(this.rows[0] ?? -1, this.rows.length ? "" : none);
  }

  follow(other, title) {
    const found = counterpartOf(other.build, other.row, this.build);
    const {rule, site} = other.build.relocation(other.row);
    const chosen = `${rule.type} at ${site} of ${title}`;
    if (!found) return this.choose(-1, `Nothing in this build corresponds to ${chosen}.`);
    const others = found.choices > 1 ? ` It is one of ${grouped(found.choices)} that do.` : "";
    return this.choose(found.row, `Corresponds to ${chosen}: ${found.reason}.${others}`);
  }

  // Scrolls the page as little as brings the sum into sight, and keeps the chosen row there too.
  revealWorking() {
    const {bottom} = (this.working.querySelector(".sum") ?? this.working).getBoundingClientRect();
    const {top} = (this.frame.querySelector("[aria-selected=true]") ?? this.working).getBoundingClientRect();
    const covered = parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop);
    scrollBy(0, Math.max(0, Math.min(bottom + 8 - innerHeight, top - covered)));
  }

  pick(row) {
    this.choose(row);
    this.onPick();
    this.revealWorking();
  }

  step(event) {
    const screen = Math.floor(this.scroller.clientHeight / this.rowHeight);
    const distance =
      {ArrowDown: 1, ArrowUp: -1, PageDown: screen, PageUp: -screen, End: Infinity, Home: -Infinity}[event.key];
    if (distance === undefined || !this.rows.length) return;
    event.preventDefault();
    this.pick(this.rows[Math.max(0, Math.min(this.rows.length - 1, this.position + distance))]);
  }
}
