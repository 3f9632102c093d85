// The grid of cells, with any two axes as its rows and columns.

const LABELS_IN_CAPTION = 12;

function slot(layout, selection, members) {
  if (!members) return element("td", { class: "empty", title: "no such cell" });
  const describe = (cell) => nameOf(cell, layout.tileAxes);
  const axesTellApart = unique(members.map(describe)).length === members.length;

  function detail(cell) {
    const name = axesTellApart ? describe(cell) : cell.id;
    const found = selection.found.get(cell);
    if (found.length < cell.results.length) {
      // A tile's colour is the whole cell's, which may not be that of the tests searched for.
      const matching = `matching: ${countText(found.map((result) => result.word))}`;
      return element("span", { class: "rest" }, name ? `${name}; ${matching}` : matching);
    }
    if (name) return element("span", { class: "rest" }, name);
    const hasRoomForMessage = layout.columns.length < 4;
    return hasRoomForMessage ? element("span", { class: "rest message" }, cell.message) : null;
  }

  const tiles = members.map((cell) => cellTile(cell, detail(cell), layout.isCompact));
  return element("td", {}, element("div", { class: "slot" }, tiles));
}

/** Returns the values of some axes in a cell, less those that its name already gives. */
function valuesBeside(name, cell, axes) {
  const own = axes.filter((axis) => cell.labels.has(axis));
  const inName = name.split(", ");
  return own.map((axis) => axisText(cell, axis)).filter((text) => !inName.includes(text));
}

function gridRow(layout, selection, row, columns) {
  const slots = columns.map(({ label }) => slot(layout, selection, row.slots.get(label)));
  if (!layout.down) return element("tr", {}, slots);
  const title = heading("row", row.label);
  const values = valuesBeside(row.label, row.example, layout.rowAxes);
  if (values.length > 0) {
    title.append(
      element(
        "small",
        {},
        values.map((text) => element("span", {}, text)),
      ),
    );
  }
  return element("tr", {}, title, slots);
}

function gridHead({ down, across }, columns) {
  if (!down) return null;
  const corner = element("th", { class: "axis" }, element("span", { class: "name" }, down));
  if (!across) return element("thead", {}, element("tr", {}, corner, element("td")));
  const name = element("th", { class: "axis", colspan: columns.length }, across);
  const titles = columns.map(({ label }) => heading("col", label));
  return element(
    "thead",
    {},
    element("tr", {}, element("td"), name),
    element("tr", { class: "columns" }, corner, titles),
  );
}

function gridTable(layout, selection, rows, columns) {
  const hasCell = (row) => columns.some(({ label }) => row.slots.has(label));
  const body = rows.filter(hasCell).map((row) => gridRow(layout, selection, row, columns));
  const classes = layout.isCompact ? "grid compact" : "grid";
  return element(
    "table",
    { class: classes },
    gridHead(layout, columns),
    element("tbody", {}, body),
  );
}

/** Returns the lines under a grid, which give the axes that its headings leave out. */
function gridKey({ shown, columns, columnAxes, tileAxes, isCompact }) {
  const lines = [];
  for (const { label, example } of columns) {
    const values = valuesBeside(label, example, columnAxes);
    if (values.length > 0) {
      lines.push([element("b", {}, label), ` ${values.join(", ")}`]);
    }
  }
  for (const axis of isCompact ? tileAxes : []) {
    const labels = firstFew(labelsOf(shown, axis), LABELS_IN_CAPTION, (label) => `${label} `);
    lines.push([`Squares that share a place differ in ${axis}: `, labels]);
  }
  if (shown.some((cell) => cell.limit)) {
    lines.push(`${signs.limited} limited: some tests passed, and known bugs stopped others.`);
  }
  const drawn = firstFew(lines, LABELS_IN_CAPTION, (line) => element("div", {}, line));
  return lines.length > 0 ? element("div", { class: "hint" }, drawn) : null;
}

/** Returns the axes of the rows and the columns, and the menus that choose them. */
function turnableAxes(card) {
  const { matrix } = card;
  matrix.initial ??= initialAxes(matrix);
  const [firstDown, firstAcross] = matrix.initial;
  const down = chosen(card.key("rows"), matrix.varying) ?? firstDown;
  const wanted = chosen(card.key("columns"), matrix.varying) ?? firstAcross;
  const across = wanted === down ? "" : wanted;

  function turn(newDown, newAcross) {
    go({
      [card.key("rows")]: newDown === firstDown ? null : newDown,
      [card.key("columns")]: newAcross === firstAcross ? null : newAcross,
    });
  }

  // Choosing the axis that is already on the other side swaps the two.
  const chooseDown = (axis) => turn(axis, axis === across ? down : across);
  const chooseAcross = (axis) => turn(axis === down ? across : down, axis);
  const axisMenu = (name, current, choose) =>
    menu(name, matrix.varying, matrix.varying.indexOf(current), (at) => choose(matrix.varying[at]));
  const menus = across
    ? [axisMenu("Rows", down, chooseDown), axisMenu("Columns", across, chooseAcross)]
    : [];
  return { down, across, menus };
}

function cellsView(card, selection) {
  const { down, across, menus } = turnableAxes(card);
  const allMenus = [menus, card.axisMenus([down, across])];
  const shown = card.matrix.members.filter((cell) => selection.found.has(cell));
  if (shown.length === 0) {
    card.showNothing(allMenus);
    return;
  }
  const layout = gridLayout(card.matrix, shown, down, across);
  const limit = rowsAtATime(shown.length / layout.rows.length);
  const { first, more } = card.firstOf("rows", layout.rows, limit, "row");
  const holder = element("div", { class: "bands" });
  card.show(shown, allMenus, holder, more?.(), gridKey(layout));
  const draw = (columns) => gridTable(layout, selection, first, columns);
  drawInBands(holder, holder.clientWidth, layout.columns, draw);
}
