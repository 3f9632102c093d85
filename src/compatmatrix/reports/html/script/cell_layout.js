// Where each cell goes in the grid of cells. One axis goes down and one across; either may be "".
// A slot is where a row and a column meet. It holds a tile for each of its cells.

/** Returns [down, across]: the two axes that tell the most cells apart, with the fewest holes. */
function initialAxes({ members, leading, varying, producerTitles }) {
  if (leading.length < 2) {
    return [leading[0] ?? "", ""];
  }
  const length = (axis) => labelsOf(members, axis).length;
  const choices = [];
  for (const [index, down] of leading.entries()) {
    for (const across of leading.slice(index + 1)) {
      const filled = countPairs(members, down, across);
      choices.push({ down, across, filled, size: length(down) * length(across) });
    }
  }
  choices.sort((one, other) => other.filled - one.filled || one.size - other.size);
  const { down, across } = choices[0];
  if (producerTitles.includes(across) && !producerTitles.includes(down)) {
    return [down, across];
  }

  // A long axis goes down. So does one that others follow, since a row's title has room for them.
  const followers = (leader) => varying.filter((axis) => follows(members, axis, leader)).length;
  const isTooWide = length(across) > Math.max(6, length(down));
  if (isTooWide || followers(across) > followers(down)) {
    return [across, down];
  }
  return [down, across];
}

function groupByLabel(someCells, axis) {
  return Map.groupBy(someCells, (cell) => (axis ? labelOf(cell, axis) : ""));
}

/** Returns all that is decided about a grid before it is drawn. */
function gridLayout(matrix, shown, down, across) {
  const rows = [...groupByLabel(shown, down)].map(([label, members]) => ({
    label,
    example: members[0],
    slots: groupByLabel(members, across),
  }));
  const columns = [...groupByLabel(shown, across)].map(([label, members]) => ({
    label,
    example: members[0],
  }));

  // An axis that moves with a row or a column, as in explicit cells, is said once for it.
  const others = matrix.axes.filter((axis) => axis !== down && axis !== across);
  const differing = others.filter((axis) => labelsOf(shown, axis).length > 1);
  const rowAxes = differing.filter((axis) => down && follows(shown, axis, down));
  const rest = differing.filter((axis) => !rowAxes.includes(axis));
  const columnAxes = rest.filter((axis) => across && follows(shown, axis, across));
  const tileAxes = rest.filter((axis) => !columnAxes.includes(axis));

  const isCrowded = rows.some(({ slots }) => [...slots.values()].some((slot) => slot.length > 3));
  const isLarge = shown.length > 60 && (isCrowded || columns.length > 8);
  // Only a full tile has room to say which of a slot's cells it is.
  const isSqueezed = isOnPhone() && columns.length > 2 && tileAxes.length === 0;
  const isCompact = isLarge || isSqueezed;
  return { shown, down, across, rows, columns, isCompact, rowAxes, columnAxes, tileAxes };
}
