// The cells and results that the chips, the menus of axes and the search let through.

const PANEL_KEYS = ["cell", "test"];

function axisKey(matrix, axis) {
  return `${matrix.name}.axis.${axis}`;
}

/** Returns whether a key narrows the whole page, and not one card. */
function isFilterKey(key) {
  return ["q", "status", "flag"].includes(key) || key.includes(".axis.");
}

/** Returns the values of one kind of chip, "status" or "flag", that are pressed. */
function pressed(kind) {
  const chips = [...document.querySelectorAll(`[data-${kind}]`)];
  return chips.map((chip) => chip.dataset[kind]).filter((value) => address.has(kind, value));
}

function passingMenus(matrix) {
  let members = matrix.members;
  for (const axis of matrix.varying.filter((one) => address.has(axisKey(matrix, one)))) {
    const label = chosen(axisKey(matrix, axis), labelsOf(matrix.members, axis));
    members = members.filter((cell) => label === null || labelOf(cell, axis) === label);
  }
  return members;
}

/**
 * Returns the selection.
 * - `candidates` are the cells that the chips and menus let through.
 * - `found` maps those that match the search too to their matching results.
 * - `isAboutTests` says that some word of the search is in tests or errors, and in no cell.
 */
function select() {
  const statuses = pressed("status");
  const flags = pressed("flag");
  const candidates = matrices
    .flatMap(passingMenus)
    .filter((cell) => statuses.length === 0 || statuses.includes(cell.status))
    .filter((cell) => flags.every((flag) => cell.flags[flag]));
  const terms = termsOf(address.get("q") ?? "");
  const termsLeft = (cell) => terms.filter((term) => !term.cells.has(cell));
  const found = new Map();
  for (const cell of candidates) {
    const left = termsLeft(cell);
    const results = cell.results.filter((result) => left.every((term) => term.isInResult(result)));
    if (left.length === 0 || results.length > 0) {
      found.set(cell, results);
    }
  }
  const isAboutTests = terms.some((term) => term.namesResults && term.cells.size === 0);
  return { candidates: new Set(candidates), found, terms, termsLeft, isAboutTests };
}
