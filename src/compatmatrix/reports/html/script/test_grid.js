// The grid of tests by cells: which cells pass a test, and why the others do not.

const COLUMNS_AT_A_TIME = 60;
/** Up to so many columns have room for level headings. */
const MOST_LEVEL_HEADINGS = 6;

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
function groupsToDraw(card, allRows, grouping, limit, isSearchedFor) {
  const groups = groupRows(allRows, grouping);
  const rowCount = sum([...groups.values()].map((rows) => rows.length));
  const isArtifact = grouping === "artifact";
  const isOpenAtFirst = !isArtifact && (groups.size === 1 || rowCount <= limit);
  return [...groups].map(([title, rows]) => {
    const isFlipped = address.has(card.key(isOpenAtFirst ? "shut" : "open"), title);
    const isOpen = isOpenAtFirst !== isFlipped;
    return { title, rows, limit, isArtifact, isSearchedFor, isOpenAtFirst, isOpen };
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
  const onScreen = card.firstOf("columns", shown, columnLimit, "cell");
  // Paper has no button for the other columns.
  const columns = isOnPaper() ? { first: shown } : onScreen;
  const rowLimit = rowsAtATime(onScreen.first.length);
  const allGroups = groupsToDraw(card, rows, grouping, rowLimit, selection.isAboutTests);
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
