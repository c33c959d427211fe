// The pictures of one build. Each takes the room that it has, and `show(filter)`, which lists relocations.

const toneOf = ({access}) => (access.includes("x") ? "execute" : access.includes("w") ? "write" : "read");
const characterWidth = 6.65;

// The file on the left and the address space on the right, both to scale, and between them each segment's sections.
function drawLayout(build, width, show) {
  const line = 16, gap = 8, top = 22, bar = width < 400 ? 12 : 22, mostSections = 16;
  // Without room beside the boxes, a segment's two addresses get a line inside.
  const longestAddress = hex(build.runAddress(build.size)).length * characterWidth;
  const isNarrow = width * 0.27 < bar + 12 + longestAddress, headLines = isNarrow ? 2 : 1;
  const boxLeft = isNarrow ? bar + 12 : Math.round(width * 0.2);
  const boxRight = isNarrow ? width - boxLeft : Math.round(width * 0.73);
  const fileLeft = 0, memoryLeft = width - bar, fileSize = build.link?.image_size ?? build.file_size;
  const relro = build.relro && [build.distanceOf(build.relro.address), build.relro.size];

  let bottom = top - gap;
  const boxes = build.segments.map((segment) => {
    const start = build.distanceOf(segment.address);
    let sections = build.sections.filter((section) => {
      const distance = build.distanceOf(section.address) - start;
      return distance >= 0 && distance < segment.size;
    });
    const all = sections.length;
    const weight = (section) => section.size + (section.relocations ? 2 ** 50 : 0);
    const kept = new Set([...sections].sort((a, b) => weight(b) - weight(a)).slice(0, mostSections));
    sections = sections.filter((section) => kept.has(section));
    const y = bottom + gap;
    bottom = y + line * (headLines + sections.length + (all > sections.length ? 1 : 0)) + 8;
    return {segment, start, sections, more: all - sections.length, y, height: bottom - y};
  });

  const span = bottom - top;
  const extent = (start, size, whole) => {
    const height = size ? Math.max(2, size / whole * span) : 0;
    return [Math.min(top + start / whole * span, bottom - height), height];
  };
  const ribbon = (x0, [y0, h0], x1, [y1, h1]) => {
    const middle = (x0 + x1) / 2;
    return svg("path", {class: "ribbon", d: `M${x0} ${y0}C${middle} ${y0} ${middle} ${y1} ${x1} ${y1}v${h1}` +
                                            `C${middle} ${y1 + h1} ${middle} ${y0 + h0} ${x0} ${y0 + h0}z`});
  };
  const text = (x, y, classes, content) => svg("text", {x, y, class: classes}, content);

  const indent = isNarrow ? 8 : 18;
  const drawSection = (section, y) => {
    const distance = build.distanceOf(section.address);
    const isSealed = relro && distance >= relro[0] && distance < relro[0] + relro[1];
    const count = section.relocations ? `✎ ${grouped(section.relocations)}` : "";
    const room = Math.floor((boxRight - boxLeft - indent - 76) / characterWidth) - (count && count.length + 2);
    const isMarked = isSealed && room >= section.name.length + 6;
    return svg("g", section.relocations ? action("section", () => show({section: section.name})) : {},
      svg("title", {}, `${section.name} at ${section.address}: ${counted(section.relocations, "relocation")}` +
                       (isSealed ? ". RELRO: read-only once it is relocated" : "")),
      svg("rect", {class: "line", x: boxLeft + 1, y: y - 12, width: boxRight - boxLeft - 2, height: line}),
      svg("text", {x: boxLeft + indent, y}, shortened(visible(section.name), Math.max(room, 2)),
          isMarked ? svg("tspan", {class: "note"}, " RELRO") : null),
      count ? text(boxRight - 76, y, "count end", count) : null,
      text(boxRight - 8, y, "faint end", byteSize(section.size)));
  };

  const drawSegment = ({segment, start, sections, more, y, height}) => {
    const inFile = extent(Number(segment.file_offset), segment.file_size, fileSize);
    const inMemory = extent(start, segment.size, build.size);
    return svg("g", {class: `segment ${toneOf(segment)}`},
      segment.file_size ? ribbon(fileLeft + bar, inFile, boxLeft, [y, height]) : null,
      ribbon(boxRight, [y, height], memoryLeft, inMemory),
      svg("rect", {class: "extent", x: fileLeft, y: inFile[0], width: bar, height: inFile[1]}),
      svg("rect", {class: "extent", x: memoryLeft, y: inMemory[0], width: bar, height: inMemory[1]}),
      svg("rect", {class: "box", x: boxLeft, y, width: boxRight - boxLeft, height, rx: 3}),
      isNarrow ? text(boxLeft + 8, y + 2 * line, "faint", `← ${segment.file_offset}`)
               : text(boxLeft - 6, y + line, "faint end", segment.file_offset),
      isNarrow ? text(boxRight - 8, y + 2 * line, "faint end", `${hex(build.runAddress(start))} →`)
               : text(boxRight + 6, y + line, "faint", hex(build.runAddress(start))),
      text(boxLeft + 8, y + line, "strong", `${segment.access} at ${build.image_base ? "RVA " : ""}${segment.address}`),
      text(boxRight - 8, y + line, "strong end", counted(segment.pages, "page")),
      sections.map((section, index) => drawSection(section, y + line * (headLines + index + 1))),
      more ? text(boxLeft + indent, y + line * (headLines + sections.length + 1), "faint", `and ${more} more`) : null);
  };

  return svg("svg", {width, height: bottom + 1, role: "group", "aria-label": "File and address space"},
    text(fileLeft, 12, "strong", `${build.link ? "Image" : "File"}, ${byteSize(fileSize)}`),
    text(width, 12, "strong end", `Address space, ${byteSize(build.size)}`),
    [fileLeft, memoryLeft].map((x) => svg("rect", {class: "bar", x, y: top, width: bar, height: span})),
    boxes.map(drawSegment));
}

// A cell for each page. The clean pages of a huge image share cells, so that the dirty ones stay large enough to click.
function drawPages(build, width, show) {
  const writes = new Map(build.dirty_pages.map((page) =>
    [build.distanceOf(page.address) / build.page_size, page.relocations]));
  const cleanPerCell = 2 ** Math.max(0, Math.ceil(Math.log2(build.page_count / 1024)));
  const ranges = build.segments.map((segment) => {
    const first = Math.floor(build.distanceOf(segment.address) / build.page_size);
    return {segment, first, end: first + segment.pages};
  });
  const dirty = [...writes.keys()];
  const cells = [];
  for (let page = 0, range = 0, nextDirty = 0; page < build.page_count;) {
    while (range < ranges.length - 1 && (page >= ranges[range].end || page >= ranges[range + 1].first)) ++range;
    while (dirty[nextDirty] < page) ++nextDirty;
    const {segment, first, end} = ranges[range];
    const isMapped = page >= first && page < end;
    const limit = Math.min(page < first ? first : isMapped ? end : Infinity, dirty[nextDirty] ?? build.page_count);
    const pages = Math.max(1, Math.min(cleanPerCell, limit - page));
    cells.push({page, pages, segment: isMapped ? segment : null, relocations: writes.get(page) ?? 0});
    page += pages;
  }

  const size = Math.max(3, Math.min(26, Math.floor(Math.sqrt(width * 190 / cells.length))));
  const across = Math.floor(width / size), height = Math.ceil(cells.length / across) * size;
  const scale = window.devicePixelRatio;
  const canvas = html("canvas", {
    width: Math.round(width * scale), height: Math.round(height * scale), role: "application", tabindex: 0,
    "aria-label": `${counted(writes.size, "dirty page")} of ${build.page_count}. Use the arrow keys and Enter.`,
  });
  Object.assign(canvas.style, {width: `${width}px`, height: `${height}px`});
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  const colours =
    Object.fromEntries(["read", "execute", "write", "dirty", "wash"].map((name) => [name, themeColour(name)]));
  const busiest = cells.reduce((most, cell) => Math.max(most, cell.relocations), 1);
  const side = size - (size > 12 ? 3 : 1);
  cells.forEach(({segment, relocations}, index) => {
    pen.fillStyle = colours[relocations ? "dirty" : segment ? toneOf(segment) : "wash"];
    pen.globalAlpha = relocations ? 0.45 + 0.55 * relocations / busiest : segment ? 0.35 : 1;
    pen.fillRect(index % across * size, Math.floor(index / across) * size, side, side);
  });

  const total = `${counted(writes.size, "page")} dirtied, ${byteSize(writes.size * build.page_size)} in each process` +
    (cleanPerCell > 1 ? `. A clean cell is up to ${grouped(cleanPerCell)} pages.` : "");
  const readout = html("div", {class: "readout mono", "aria-live": "polite"}, total);
  const cellAt = (event) => {
    const {left, top} = canvas.getBoundingClientRect();
    const x = Math.floor((event.clientX - left) / size);
    return x < across ? cells[Math.floor((event.clientY - top) / size) * across + x] : undefined;
  };
  const addressOf = ({page}) => hex(build.start + BigInt(page * build.page_size));
  const describe = (cell) => `${addressOf(cell)}  ${cell.segment?.access ?? "gap"}  ` +
    (cell.relocations ? counted(cell.relocations, "relocation") : counted(cell.pages, "clean page"));

  // The keyboard moves a cursor among the cells that have relocations.
  const stops = cells.flatMap(({relocations}, index) => (relocations ? [index] : []));
  const cursor = html("div", {class: "cursor"});
  let stop = 0;
  const moveTo = (wanted) => {
    if (stops.length === 0) return;
    stop = Math.max(0, Math.min(stops.length - 1, wanted));
    const index = stops[stop];
    Object.assign(cursor.style, {left: `${index % across * size}px`, top: `${Math.floor(index / across) * size}px`,
                                 width: `${side}px`, height: `${side}px`});
    readout.textContent = describe(cells[index]);
  };
  const keydown = (event) => {
    const lineBelow = stops.findIndex((index) => index >= stops[stop] + across);
    const lineAbove = stops.findLastIndex((index) => index <= stops[stop] - across);
    const wanted = {ArrowRight: stop + 1, ArrowLeft: stop - 1, ArrowDown: lineBelow < 0 ? stop + 1 : lineBelow,
                    ArrowUp: lineAbove < 0 ? stop - 1 : lineAbove, Home: 0, End: Infinity}[event.key];
    if (wanted !== undefined) moveTo(wanted);
    else if (stops.length && (event.key === "Enter" || event.key === " ")) show({page: addressOf(cells[stops[stop]])});
    else return;
    event.preventDefault();
  };
  furnish(canvas, {
    mousemove: (event) => {
      const cell = cellAt(event);
      readout.textContent = cell ? describe(cell) : total;
      canvas.style.cursor = cell?.relocations ? "pointer" : "";
    },
    mouseleave: () => (readout.textContent = total),
    click: (event) => cellAt(event)?.relocations && show({page: addressOf(cellAt(event))}),
    focus: () => moveTo(stop),
    blur: () => (readout.textContent = total),
    keydown,
  }, []);

  const key = (colour, opacity, name) =>
    html("span", {}, html("i", {style: `background: var(--${colour}); opacity: ${opacity}`}), name);
  return [html("div", {class: "map"}, canvas, cursor),
          html("div", {class: "legend"}, key("dirty", 1, "dirtied"), key("write", 0.35, "writable"),
               key("execute", 0.35, "code"), key("read", 0.35, "read-only"), key("wash", 1, "gap")),
          readout];
}

// Each library stands to the right of the first that needs it, breadth first. The host's libraries, and dlgraft
// itself, are in scope even if nothing names them, and then start trees of their own.
function arrangeTrees(libraries) {
  const spots = libraries.map(() => null);
  let rows = 0;
  const assignRows = (index) => {
    spots[index].row = rows;
    if (spots[index].children.length === 0) ++rows;
    spots[index].children.forEach(assignRows);
  };
  for (let root = 0; root >= 0; root = spots.indexOf(null)) {
    const queue = [root];
    spots[root] = {column: 0, children: []};
    for (const index of queue) {
      for (const needed of libraries[index].needs) {
        if (spots[needed]) continue;
        spots[needed] = {column: spots[index].column + 1, children: []};
        spots[index].children.push(needed);
        queue.push(needed);
      }
    }
    assignRows(root);
  }
  return {spots, rows, columns: 1 + Math.max(...spots.map(({column}) => column))};
}

function drawGraph(build, width, show) {
  const nodeHeight = 38, rowGap = 8, columnGap = 52;
  const libraries = build.libraries;
  const {spots, rows, columns} = arrangeTrees(libraries);
  const nodeWidth = Math.max(170, Math.min(260, (width - 2) / columns - columnGap));
  const corners = spots.map(({column, row}) => [1 + column * (nodeWidth + columnGap), 1 + row * (nodeHeight + rowGap)]);

  const edges = libraries.flatMap((library, from) => library.needs.map((to) => {
    const leaves = spots[to].column < spots[from].column ? -1 : 1;  // to the left, or to the right
    const enters = spots[to].column > spots[from].column ? -1 : 1;
    const sideOf = (index, side) =>
      [corners[index][0] + (side > 0 ? nodeWidth : 0), corners[index][1] + nodeHeight / 2];
    const [[x0, y0], [x1, y1]] = [sideOf(from, leaves), sideOf(to, enters)];
    const bend = columnGap * 0.6;
    const d = `M${x0} ${y0}C${x0 + leaves * bend} ${y0} ${x1 + enters * bend} ${y1} ${x1} ${y1}` +
              `m${enters * 5} -3l${-enters * 5} 3l${enters * 5} 3`;
    return {from, to, path: svg("path", {class: spots[from].children.includes(to) ? "edge" : "edge further", d})};
  }));
  const light = (index) =>
    edges.forEach(({from, to, path}) => path.classList.toggle("lit", from === index || to === index));

  const room = Math.floor((nodeWidth - 16) / characterWidth);
  const nodes = libraries.map((library, index) => {
    const [x, y] = corners[index];
    const provided = build.by_provider.find((entry) => entry.provider === library.name)?.count ?? 0;
    const classes = library.missing ? "node missing" : "node";
    const attributes = provided ? action(classes, () => show({provider: library.name})) : {class: classes};
    return svg("g", {...attributes, mouseenter: () => light(index), mouseleave: () => light(null),
                     focusin: () => light(index), focusout: () => light(null)},
      svg("title", {}, [library.path ?? library.name, library.note, library.base && `at ${library.base}`]
        .filter(Boolean).join("\n")),
      svg("rect", {x, y, width: nodeWidth, height: nodeHeight, rx: 5}),
      svg("text", {x: x + 8, y: y + 16, class: "strong"},
          shortened(library.rank ? `${library.rank}. ${library.name}` : library.name, room)),
      svg("text", {x: x + 8, y: y + 30, class: "faint"},
          library.missing ? "missing"
            : `${library.host ? "host's, " : ""}provides ${provided ? grouped(provided) : "none"}`));
  });
  return html("div", {class: "scrolls"},
    svg("svg", {width: columns * (nodeWidth + columnGap), height: rows * (nodeHeight + rowGap) - rowGap + 2,
                role: "group", "aria-label": "Dependencies"},
        edges.map(({path}) => path), nodes));
}

function drawTypes(build, _width, show) {
  const most = build.by_type[0]?.count;
  return html("table", {}, build.by_type.map(({type, count}) =>
    html("tr", action("", () => show({type})), html("td", {class: "mono"}, type),
         html("td", {class: "number"}, grouped(count)),
         html("td", {class: "meter"}, html("div", {style: `width: ${100 * count / most}%`})))));
}

function drawBias(build) {
  const bias = signedHex(build.bias);
  const methods = html("table", {}, build.bias_methods.map(({method, working, value, note}) =>
    html("tr", {}, html("th", {}, method),
         html("td", {}, working ? html("div", {class: "mono"}, working === value ? null : `${working} = `,
                                       html("b", {class: value === bias ? "" : "unresolved"}, value)) : null,
              note ? html("div", {class: "faint"}, note) : null))));
  return [methods, html("p", {class: "faint"}, build.bias_meaning)];
}

function drawFacts(build) {
  const fact = (figure, name, classes = "") =>
    html("div", {}, html("b", {class: classes}, figure), html("span", {}, name));
  const tally = (count, noun) => fact(grouped(count), count === 1 ? noun : `${noun}s`);
  const {at_run_time: later, unresolved} = build.by_status;
  return html("div", {class: "facts"},
    fact(build.architecture, `${build.format} ${build.kind}`),
    tally(build.link?.count ?? build.count, "relocation"),
    build.link ? [tally(build.link.stubs.length, "stub"), tally(build.link.slots.length, "GOT slot"),
                  fact(grouped(build.count - build.link.count), "made for the loader")]
               : tally(build.dirty_pages.length, "dirtied page"),
    later ? fact(grouped(later), "known at run time", "at_run_time") : null,
    unresolved ? fact(grouped(unresolved), "unresolved", "unresolved") : null,
    html("span", {class: "path mono"}, `${build.path} at ${build.base}`),
    build.notes.map((note) => html("p", {class: "notice"}, note)));
}
