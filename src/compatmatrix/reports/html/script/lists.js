// The lists that the template wrote: causes, known bugs and measurements.
// They can be read without the script, which filters them and folds the long ones.

const LINKS_AT_A_TIME = 500;

/** Returns the cells or tests at some positions, which are written as "3 14 15". */
function atPositions(items, positions) {
  const numbers = positions.split(" ").filter(Boolean);
  return numbers.map((position) => items[position]).filter(Boolean);
}

function cellLink(cell, test) {
  return [panelLink({ cell, test }, { class: "cell-link" }, cell.id), " "];
}

function testLink(test) {
  return panelLink({ test }, { class: "test-link" }, test.id);
}

/** Gives the template's links to tests their addresses. A long id is cut short as in the data. */
function linkTests() {
  for (const link of document.querySelectorAll("[data-test]")) {
    const test = tests[link.dataset.test];
    if (test) {
      link.href = panelHash({ test });
    }
  }
}

/** Puts the links that one of the template's buttons stands for in its place. */
function showRest(more) {
  const { moreCells = "", moreTests = "" } = more.dataset;
  expand(more, [
    firstFew(atPositions(cells, moreCells), LINKS_AT_A_TIME, (cell) => cellLink(cell)),
    firstFew(atPositions(tests, moreTests), LINKS_AT_A_TIME, testLink),
  ]);
}

/** Shows the first of a list's items that match, and a button for the others. */
function fold(list, matches, limit = Number(list.dataset.fold)) {
  const items = [...list.children];
  const matching = items.filter(matches);
  const shown = new Set(matching.slice(0, limit));
  for (const item of items) {
    item.hidden = !shown.has(item);
  }
  list.more?.remove();
  if (matching.length > limit) {
    list.more = moreButton(matching.length - limit, () => fold(list, matches, Infinity));
    (list.closest("table") ?? list).after(list.more);
  }
  return matching.length;
}

/** Returns whether the card of a cause or a known bug concerns the selection. */
function isSelected(card, selection) {
  const own = atPositions(cells, card.dataset.cells).filter((one) => selection.candidates.has(one));
  if (selection.terms.length === 0) return own.length > 0;
  const written = [...card.querySelectorAll(".searched")].map((part) => part.textContent);
  const names = atPositions(tests, card.dataset.tests).map((test) => test.id);
  const inCard = selection.terms.filter((term) => [...written, ...names].some(term.isIn));
  const hasBug = (cell) => selection.found.get(cell)?.some(({ bug }) => bug === card.dataset.bug);
  return own.some(
    (cell) => selection.termsLeft(cell).every((term) => inCard.includes(term)) || hasBug(cell),
  );
}

function filterSection(id, matches) {
  const section = document.getElementById(id);
  if (!section) return;
  const list = section.querySelector("[data-fold]");
  const count = fold(list, matches);
  const total = section.querySelector("h2 .muted");
  total.dataset.all ??= total.textContent;
  const isWhole = count === list.children.length;
  total.textContent = isWhole ? total.dataset.all : `${count} of ${total.dataset.all}`;
  section.hidden = count === 0;
}

function filterLists(selection) {
  filterSection("causes", (card) => isSelected(card, selection));
  filterSection("bugs", (card) => isSelected(card, selection));
  // A row sums up all cells, so only words can select it.
  filterSection("measurements", (row) =>
    selection.terms.every((term) => term.isIn(row.textContent)),
  );
}

function foldInnerLists() {
  for (const list of document.querySelectorAll(".cause [data-fold]")) {
    fold(list, () => true);
  }
}
