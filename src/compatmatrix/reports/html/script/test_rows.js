// Which tests and cells the grid of tests has, and how its rows are grouped.

/** A heading over fewer columns than this would be too narrow to read. */
const SHORTEST_RUN = 3;
const NO_FAULT = "No failure or known bug";
// For each way to group tests: the titles of the groups that a row is in.
const GROUPINGS = new Map([
  ["function", (row) => [row.test.family]],
  ["file", (row) => [row.test.file]],
  ["cause", causesOf],
  ["artifact", (row) => [row.test.artifact || row.test.family]],
]);

/** Returns a matrix's tests that are for an artifact, by its name. */
function casesByArtifact(matrix) {
  if (!matrix.cases) {
    const own = unique(matrix.members.flatMap((cell) => cell.results.map(({ test }) => test)));
    const cases = own.filter((test) => test.artifact && !test.isWhole);
    matrix.cases = Map.groupBy(cases, (test) => test.artifact);
  }
  return matrix.cases;
}

/**
 * Returns the ways to group a matrix's tests, the usual one first. That is by artifact where
 * consumers load one artifact in different tests, since only its row then has them all.
 */
function groupingsOf(matrix) {
  const others = ["function", "file", "cause"];
  if (!matrix.isOfPairs) return others;
  const isShared = [...casesByArtifact(matrix).values()].some((cases) => cases.length > 1);
  return isShared ? ["artifact", ...others] : [...others, "artifact"];
}

/** Adds the other tests of these rows' artifacts, so that an artifact's row has all its results. */
function withOtherCases(matrix, rows) {
  const present = new Set(rows.map(({ test }) => test));
  const artifacts = unique(rows.map(({ test }) => test.artifact));
  const cases = artifacts.flatMap((name) => casesByArtifact(matrix).get(name) ?? []);
  const others = cases.filter((test) => !present.has(test));
  return [...rows, ...others.map((test) => ({ test, found: [] }))];
}

/** Returns whether a result tells why a test does not work. */
function isFault(result) {
  return RED_WORDS.includes(result.word) || (Boolean(result.bug) && result.word !== "stale");
}

/** Returns a result's known bug or its error. Errors that differ only in numbers are one. */
function causeOf({ bug, gist, blame }) {
  if (bug) return `${bug}: ${bugOf(bug).title}`;
  const error = gist.replace(/(?<![A-Za-z\d])\d+(\.\d+)*/g, "N");
  return blame ? `${blame}: ${error}` : error;
}

function causesOf(row) {
  const causes = unique(row.found.filter(isFault).map(causeOf));
  return causes.length > 0 ? causes : [NO_FAULT];
}

/** Returns a row for each test that has a matching result, with those results as `found`. */
function matchingRows(results) {
  const rows = [...Map.groupBy(results, (result) => result.test)];
  rows.sort(([one], [other]) => one.position - other.position);
  return rows.map(([test, found]) => ({ test, found }));
}

/**
 * Returns the cells to show beside some tests.
 * A search for a test or an error keeps the cells that do not match, since they are where it works.
 */
function columnsFor(matrix, selection, rows) {
  const namesMember = (term) => matrix.members.some((cell) => term.cells.has(cell));
  const cellTerms = selection.terms.filter(namesMember);
  const isWanted = (cell) =>
    selection.found.has(cell) || cellTerms.every((term) => term.cells.has(cell));
  return matrix.members
    .filter((cell) => selection.candidates.has(cell) && isWanted(cell))
    .filter((cell) => rows.some(({ test }) => resultAt(cell, test)));
}

/**
 * Returns the axes that head each column (`inner`), those that head a run of columns (`outer`),
 * and the cells in the order of those runs.
 */
function columnHeadings({ ownTitles, producerTitles }, shown) {
  const differing = [...producerTitles, ...ownTitles].filter(
    (title) => labelsOf(shown, title).length > 1,
  );
  const outer = differing.slice(0, -1);
  const runs = [...Map.groupBy(shown, (cell) => nameOf(cell, outer)).values()];
  const hasRoom = shown.length >= SHORTEST_RUN * runs.length;
  if (outer.length > 0 && hasRoom) {
    return { outer, inner: differing.slice(-1), columns: runs.flat() };
  }
  return { outer: [], inner: differing.length > 0 ? differing : ownTitles, columns: shown };
}

/** Returns the rows whose outcomes differ between cells. Those of one artifact may count as one. */
function differingRows(rows, columns, isByArtifact) {
  const subjects = Map.groupBy(rows, ({ test }) => (isByArtifact && test.artifact) || test);
  const differs = (own) => {
    const results = own.flatMap(({ test }) => columns.map((cell) => resultAt(cell, test)));
    return unique(results.filter(Boolean).map(({ word }) => word)).length > 1;
  };
  return [...subjects.values()].filter(differs).flat();
}

/** Returns a map from the title of each group to its rows. */
function groupRows(rows, grouping) {
  const groups = new Map();
  for (const row of rows) {
    for (const title of GROUPINGS.get(grouping)(row)) {
      if (!groups.has(title)) {
        groups.set(title, []);
      }
      groups.get(title).push(row);
    }
  }
  if (grouping !== "cause") return groups;
  const rank = ([title, members]) => (title === NO_FAULT ? 0 : members.length);
  return new Map([...groups].sort((one, other) => rank(other) - rank(one)));
}

/** Returns a test's id without the title of its group. */
function nameWithin(title, { id }) {
  if (id === title) return "(the whole file)";
  if (id.startsWith(`${title}[`)) return id.slice(title.length + 1, -1);
  return id.startsWith(`${title}::`) ? id.slice(title.length + 2) : id;
}
