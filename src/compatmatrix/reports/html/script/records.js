// The run, read from the data that data.py wrote: its cells, its tests and their results.

const data = JSON.parse(document.getElementById("data").textContent);
const { cells, signs, strings } = data;
const bugs = new Map(data.bugs);

const RED_WORDS = ["failed", "crashed", "timeout"];
const PASSING_WORDS = ["passed", "flaky", "stale"];
const LEFT_OUT = "left out";

/** Returns the texts that these numbers stand for. */
function texts(numbers) {
  return numbers.map((number) => strings[number]);
}

/** A test that `isWhole` stands for a file, for pytest's start or exit, or for an artifact. */
function readTest(row, position) {
  if (!row) return null;
  const [id, file, family, artifact] = texts(row.slice(1));
  return { position, isWhole: row[0] === 1, id, file, family, artifact };
}

const tests = data.tests.map(readTest);

/** A row ends early where the rest of its texts are empty. */
function readResult(cell, row) {
  const text = (index) => strings[row[index] ?? 0];
  return {
    cell,
    test: tests[row[0]],
    seconds: row[1] / 1000,
    word: text(2),
    bug: text(3),
    note: text(4),
    // The note without its paths and addresses.
    gist: text(5),
    stage: text(6),
    stages: text(7),
    measured: text(8),
    blame: text(9),
    reproducer: text(10),
    failure: text(11),
    output: text(12),
  };
}

for (const cell of cells) {
  cell.results = cell.results.map((row) => readResult(cell, row));
  cell.byTest = new Map(cell.results.map((result) => [result.test, result]));
  cell.standIns = cell.results.filter((result) => result.test.isWhole);
  cell.total = sum(Object.values(cell.counts));
}

const cellsById = new Map(cells.map((cell) => [cell.id, cell]));
const testsById = new Map(tests.filter(Boolean).map((test) => [test.id, test]));

function covers(whole, test) {
  if (whole.artifact) return whole.artifact === test.artifact;
  return test.id.startsWith(`${whole.id}::`) || test.id.startsWith(`${whole.id}/`);
}

/** Returns whether all that a cell reported is that pytest, or the pair, could not start. */
function neverStarted(cell) {
  const isStart = ({ test }) => test.id.startsWith("<") || test.id.endsWith("conftest.py");
  return cell.standIns.length === cell.total && cell.standIns.every(isStart);
}

function withoutTest(cell, word, bug, note) {
  return { cell, word, bug, note, gist: note };
}

/**
 * Returns a test's result in a cell, or else what kept the test from having one there: its file's
 * result, or the cell's own end. It is null where the cell does not have the test.
 */
function resultAt(cell, test) {
  const own = cell.byTest.get(test);
  if (own) return own;
  if (cell.total === 0) {
    return withoutTest(cell, cell.status, cell.bugs[0] ?? "", cell.message);
  }
  const standIn = cell.standIns.find((result) => covers(result.test, test));
  if (standIn) return standIn;
  if (!test.isWhole && neverStarted(cell)) return cell.standIns[0];
  return cell.results.length < cell.total ? withoutTest(cell, LEFT_OUT, "", "") : null;
}

function bugOf(id) {
  // A bundle may name a bug that it lacks.
  return bugs.get(id) ?? { title: "", url: null, when: "", workaround: "" };
}
