// The parts of the grid of tests: its squares, its rows, its groups and its headings.

const CAUSES_IN_ROW = 2;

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
  // Only the first error is given, so it must not pass for that of all these cells.
  const variants = bug ? 1 : unique(results.map((result) => result.gist)).length;
  const among = variants > 1 ? `, ${variants} variants` : "";
  const start = element("b", {}, `${signOf(word)} ${count}${where}${among}: `);
  if (!bug) return element("small", { class: "error-line", title: gist }, start, bothEnds(gist));
  const { title, workaround } = bugOf(bug);
  return element("small", {}, start, title || bug, workaroundLine(workaround));
}

/** Returns a line for each error or known bug that these results have in the cells drawn. */
function causeLines(results, columns) {
  const faults = results.filter((result) => isFault(result) && columns.includes(result.cell));
  return firstFew([...Map.groupBy(faults, causeOf).values()], CAUSES_IN_ROW, causeLine);
}

/**
 * Returns the results to explain under a row's name. A search for a test hides the row of a file
 * that did not import, so the test then says why it did not run.
 */
function toExplain({ test, found }, group, columns) {
  if (!group.isSearchedFor) return found;
  const results = columns.map((cell) => resultAt(cell, test));
  return [...found, ...results.filter((result) => result?.test && result.test !== test)];
}

function testRow(group, row, columns) {
  const { test } = row;
  const name = panelLink({ test }, { title: test.id }, nameWithin(group.title, test));
  const content = element("div", {}, name, causeLines(toExplain(row, group, columns), columns));
  const head = element("th", { scope: "row" }, content);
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
  const explained = group.isArtifact && !isOpen ? rows : [];
  const found = explained.flatMap((row) => toExplain(row, group, columns));
  const causes = causeLines(found, columns);
  const head = element("th", { scope: "rowgroup" }, element("div", {}, opener, causes));
  const squares = columns.map((cell) => summarySquare(cell, rows));
  const classes = group.isArtifact ? "group light" : "group";
  const lines = [element("tr", { class: classes }, head, squares, element("td"))];
  if (isOpen) {
    const { first, more } = card.firstOf(`group ${title}`, rows, group.limit, "test");
    lines.push(first.map((row) => testRow(group, row, columns)));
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
