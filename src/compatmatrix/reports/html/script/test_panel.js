// The panel of one test: every cell that has it, grouped by what happened there.

const CELLS_AT_A_TIME = 40;

/** Returns a test's results in all cells. A matrix in which no cell has the test is left out. */
function resultsOf(test) {
  const having = matrices.filter(({ members }) => members.some((cell) => cell.byTest.has(test)));
  const members = having.flatMap((matrix) => matrix.members);
  return members.map((cell) => resultAt(cell, test)).filter(Boolean);
}

function resultLink({ cell, test, measured }) {
  const link = cellLink(cell, test);
  return measured ? element("div", {}, link, muted(measured)) : link;
}

/** Returns the cells in which a test ended in one way, with the reason. */
function alikeResults(test, results) {
  const [example] = results;
  const ran = example.test === test;
  return element(
    "div",
    { class: "alike" },
    note(!ran && `It did not run. This is from ${example.test?.id ?? "the cell as a whole"}.`),
    reasonNotes(example),
    element("div", {}, firstFew(results, CELLS_AT_A_TIME, resultLink)),
  );
}

function testPanel(test) {
  const results = resultsOf(test);
  const byWord = Map.groupBy(results, ({ word }) => word);
  const reason = (one) => JSON.stringify([one.test?.id, one.bug, one.gist, one.reproducer]);
  const parts = worstFirst(byWord.keys()).map((word) => {
    const own = byWord.get(word);
    const groups = [...Map.groupBy(own, reason).values()];
    const title = element("h3", {}, wordTag(word), ` in ${counted(own.length, "cell")}`);
    const drawn = firstFew(groups, CELLS_AT_A_TIME, (group) => alikeResults(test, group));
    return element("section", { "data-word": word }, title, drawn);
  });
  const counts = muted(countText(results.map(({ word }) => word)));
  return [panelTop(counts), element("h2", {}, test.id), parts];
}
