// The grid of tests by cells: which cells pass a test, and why the others do not.

const COLUMNS_AT_A_TIME = 60;
const CAUSES_IN_ROW = 2;
/** Up to so many columns have room for level headings. */
const MOST_LEVEL_HEADINGS = 6;

function resultSquare(cell, test) {
  const result = resultAt(cell, test);
  if (!result) return element("td");
  const isOwn = result.test === test;
  const lines = [cell.id, isOwn ? result.word : `did not run: ${result.word}`, result.bug];
  const attributes = {
    class: squareClasses(cell, result.word) + (isOwn ? "" : " inherited"),
    title: [...lines, result.note.slice(0, 200)].filter(Boolean).join("\n"),
    // The keyboard reaches the same results through the test's name, in far fewer steps.
    tabindex: -1,
  };
  const link = panelLink({ cell, test: result.test }, attributes, signOf(result.word));
  return element("td", {}, link);
}

/** Returns a square with the share of a group that passes in a cell, coloured by the worst. */
function summarySquare(cell, rows) {
  const results = rows.map(({ test }) => resultAt(cell, test)).filter(Boolean);
  if (results.length === 0) return element("td");
  if (results.length === 1) {
    return resultSquare(cell, rows.find(({ test }) => resultAt(cell, test)).test);
  }
  const words = results.map(({ word }) => word);
  const [worst] = worstFirst(words);
  const passing = words.filter((word) => PASSING_WORDS.includes(word)).length;
  const isMixed = passing > 0 && passing < words.length;
  const percent = Math.max(1, Math.floor((100 * passing) / words.length));
  const attributes = {
    class: squareClasses(cell, worst) + (isMixed ? " share" : ""),
    title: `${cell.id}\n${countText(words)}`,
  };
  return element("td", {}, element("span", attributes, isMixed ? `${percent}%` : signOf(worst)));
}

/** Returns the start and the end of a long error, since one of them usually names the fault. */
function bothEnds(text) {
  const half = isOnPhone() ? 25 : 50;
  return text.length > 2 * half + 3 ? `${text.slice(0, half)} … ${text.slice(-half)}` : text;
}

function causeLine(results) {
  const [{ word, bug, gist, blame }] = results;
  const count = counted(unique(results.map(({ cell }) => cell)).length, "cell");
  const where = blame ? ` at ${blame}` : "";
  const start = element("b", {}, `${signOf(word)} ${count}${where}: `);
  if (!bug) return element("small", { class: "error-line", title: gist }, start, bothEnds(gist));
  const { title, workaround } = bugOf(bug);
  return element("small", {}, start, title || bug, workaroundLine(workaround));
}

/** Returns a line for each error or known bug that these results have in the cells drawn. */
function causeLines(results, columns) {
  const faults = results.filter((result) => isFault(result) && columns.includes(result.cell));
  return firstFew([...Map.groupBy(faults, causeOf).values()], CAUSES_IN_ROW, causeLine);
}

function testRow(title, { test, found }, columns) {
  const name = panelLink({ test }, { title: test.id }, nameWithin(title, test));
  const head = element(
    "th",
    { scope: "row" },
    element("div", {}, name, causeLines(found, columns)),
  );
  const squares = columns.map((cell) => resultSquare(cell, test));
  return element("tr", { class: "test-row" }, head, squares, element("td"));
}

function wideRow(content, columns) {
  const head = element("th", {}, content);
  return element("tr", {}, head, element("td", { colspan: columns.length + 1 }));
}

function groupBody(card, group, columns) {
  const { title, rows, isOpen, isOpenAtFirst } = group;
  const flip = () => toggle(card.key(isOpenAtFirst ? "shut" : "open"), title);
  const attributes = { "aria-expanded": isOpen, "data-control": `group ${title}` };
  const count = group.isArtifact ? null : [" ", muted(grouped(rows.length))];
  const opener = button([title, count], flip, attributes);
  const found = group.isArtifact && !isOpen ? rows.flatMap((row) => row.found) : [];
  const causes = causeLines(found, columns);
  const head = element("th", { scope: "rowgroup" }, element("div", {}, opener, causes));
  const squares = columns.map((cell) => summarySquare(cell, rows));
  const lines = [
    element(
      "tr",
      { class: group.isArtifact ? "group light" : "group" },
      head,
      squares,
      element("td"),
    ),
  ];
  if (isOpen) {
    const { first, more } = card.firstOf(`group ${title}`, rows, group.limit, "test");
    lines.push(first.map((row) => testRow(title, row, columns)));
    lines.push(more && wideRow(more(), columns));
  }
  return element("tbody", {}, lines);
}

function testsHead({ outer, inner }, columns) {
  const names = columns.map((cell) => {
    const link = panelLink({ cell }, { title: cell.id }, nameOf(cell, inner));
    return heading("col", link);
  });
  const rows = [element("tr", { class: "columns" }, element("th"), names, element("td"))];
  if (outer.length > 0) {
    const groups = Map.groupBy(columns, (cell) => nameOf(cell, outer));
    const titles = [...groups].map(([name, members]) =>
      element("th", { scope: "colgroup", colspan: members.length }, name),
    );
    rows.unshift(element("tr", { class: "outer" }, element("th"), titles, element("td")));
  }
  return element("thead", {}, rows);
}

/** Returns a chip for each word of these results. Their counts add up to the total beside them. */
function wordChips(card, results) {
  const byWord = Map.groupBy(results, ({ word }) => word);
  const chip = (key, value, classes, ...content) =>
    button(content, () => toggle(card.key(key), value), {
      class: classes,
      "aria-pressed": address.has(card.key(key), value),
      "data-control": `${key} ${value}`,
    });
  const words = worstFirst([...byWord.keys(), ...address.getAll(card.key("outcome"))]);
  const chips = words.map((word) => {
    const count = element("b", {}, grouped(byWord.get(word)?.length ?? 0));
    const sign = element("i", {}, signOf(word));
    return chip("outcome", word, `chip ${classesOf(word)}`, sign, " ", count, ` ${word}`);
  });
  const total = muted(`= ${counted(results.length, "result")}`);
  const differing = chip("only", "differing", "flag", "Only tests that differ between cells");
  return element("div", { class: "chips" }, chips, total, differing);
}

/** Returns the groups to draw. They start open if there is room, unless each is one artifact. */
function groupsToDraw(card, allRows, grouping, limit) {
  const groups = groupRows(allRows, grouping);
  const rowCount = sum([...groups.values()].map((rows) => rows.length));
  const isArtifact = grouping === "artifact";
  const isOpenAtFirst = !isArtifact && (groups.size === 1 || rowCount <= limit);
  return [...groups].map(([title, rows]) => {
    const isFlipped = address.has(card.key(isOpenAtFirst ? "shut" : "open"), title);
    return { title, rows, limit, isArtifact, isOpenAtFirst, isOpen: isOpenAtFirst !== isFlipped };
  });
}

/** Returns the rows that the card's own chips let through. */
function chosenRows(card, selection, results, grouping) {
  const { matrix } = card;
  const isByArtifact = grouping === "artifact";
  const words = worstFirst(address.getAll(card.key("outcome")));
  const matching = matchingRows(results).filter(
    ({ found }) => words.length === 0 || found.some(({ word }) => words.includes(word)),
  );
  const rows = isByArtifact ? withOtherCases(matrix, matching) : matching;
  if (!address.has(card.key("only"), "differing")) return rows;
  return differingRows(rows, columnsFor(matrix, selection, rows), isByArtifact);
}

function testsView(card, selection) {
  const { matrix } = card;
  const results = matrix.members.flatMap((cell) => selection.found.get(cell) ?? []);
  const [usual, ...groupings] = groupingsOf(matrix);
  const grouping = chosen(card.key("by"), groupings) ?? usual;
  const rows = chosenRows(card, selection, results, grouping);
  const menus = [keyMenu("Group by", card.key("by"), usual, groupings), card.axisMenus()];
  const chips = wordChips(card, results);
  if (rows.length === 0) {
    card.showNothing(menus, chips);
    return;
  }
  const headings = columnHeadings(matrix, columnsFor(matrix, selection, rows));
  const shown = headings.columns;
  // A few tests have room for many cells.
  const columnLimit = Math.max(COLUMNS_AT_A_TIME, Math.floor(TILES_AT_A_TIME / rows.length));
  const columns = card.firstOf("columns", shown, columnLimit, "cell");
  const rowLimit = rowsAtATime(columns.first.length);
  const allGroups = groupsToDraw(card, rows, grouping, rowLimit);
  const groups = card.firstOf("groups", allGroups, rowLimit, "row");

  function draw(someColumns) {
    const classes = shown.length > MOST_LEVEL_HEADINGS ? "test-grid upright" : "test-grid";
    const head = testsHead(headings, someColumns);
    const bodies = groups.first.map((group) => groupBody(card, group, someColumns));
    return element("table", { class: classes }, head, bodies);
  }

  const holder = element("div", { class: "scroller", tabindex: 0 });
  const hint = element("p", { class: "hint" });
  card.show(shown, menus, chips, holder, groups.more?.(), columns.more?.(), hint);
  // On a screen it scrolls instead, since a test's name and the headings then stay in view.
  drawInBands(holder, isOnPaper() ? holder.clientWidth : Infinity, columns.first, draw);
  fill(hint, testsHints(holder));
}

function testsHints(holder) {
  const hints = [];
  if (!isOnPaper() && holder.scrollWidth > holder.clientWidth) {
    hints.push("Scroll sideways for more cells, or open a test to list them all. ");
  }
  if (holder.querySelector(".share")) {
    hints.push("A percentage is the share of a group's tests that passed. ");
  }
  if (holder.querySelector(".inherited")) {
    hints.push("A hatched test did not run, and has the sign of its file or its cell. ");
  }
  return hints;
}
