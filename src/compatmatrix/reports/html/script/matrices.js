// Each matrix, with the axes by which its cells are named, laid out and filtered.
//
// A matrix has "titles" that name its cells. Each is an axis, or a word such as "producer" whose
// labels are short names. Here both kinds are treated as axes.

const NO_LABEL = "(not set)";

function labelOf(cell, axis) {
  return cell.labels.get(axis) ?? NO_LABEL;
}

function labelsOf(someCells, axis) {
  return unique(someCells.map((cell) => labelOf(cell, axis)));
}

function axisText(cell, axis) {
  const isRealAxis = cell.matrix.axes.includes(axis);
  return isRealAxis ? `${axis} ${labelOf(cell, axis)}` : labelOf(cell, axis);
}

function nameOf(cell, axes) {
  const own = axes.filter((axis) => cell.labels.has(axis));
  return own.map((axis) => axisText(cell, axis)).join(", ");
}

/** Returns the axis values that all of these cells have. */
function sharedValues(someCells) {
  const isShared = ([axis, label]) => someCells.every((cell) => labelOf(cell, axis) === label);
  return someCells[0].axes.filter(isShared).map((pair) => pair.join(" "));
}

/** Returns how many combinations of the labels of two axes occur in these cells. */
function countPairs(someCells, axis, otherAxis) {
  const groups = Map.groupBy(someCells, (cell) => labelOf(cell, axis));
  return sum([...groups.values()].map((group) => labelsOf(group, otherAxis).length));
}

/** Returns whether a cell's label on `leader` settles its label on `axis`. */
function follows(someCells, axis, leader) {
  const labels = new Map();
  return someCells.every((cell) => {
    const known = labels.get(labelOf(cell, leader)) ?? labelOf(cell, axis);
    labels.set(labelOf(cell, leader), known);
    return known === labelOf(cell, axis);
  });
}

/** Returns the axes that follow no other. Of two that follow each other, the first is kept. */
function leadingAxes(members, axes) {
  const longestFirst = axes.toSorted(
    (one, other) => labelsOf(members, other).length - labelsOf(members, one).length,
  );
  const leaders = [];
  for (const axis of longestFirst) {
    if (!leaders.some((leader) => follows(members, axis, leader))) {
      leaders.push(axis);
    }
  }
  return axes.filter((axis) => leaders.includes(axis));
}

function readMatrix(matrix) {
  const titles = [...matrix.ownTitles, ...matrix.producerTitles];
  const inPlanOrder = matrix.members.toSorted(([one], [other]) => one - other);
  const members = inPlanOrder.map(([position, ...numbers]) => {
    const cell = cells[position];
    const names = texts(numbers).map((label, index) => [titles[index], label]);
    cell.labels = new Map([...cell.axes, ...names]);
    cell.matrix = matrix;
    return cell;
  });
  const axes = unique(members.flatMap((cell) => cell.axes.map(([name]) => name)));
  const varies = (axis) => labelsOf(members, axis).length > 1;
  const isOfPairs = matrix.producerTitles.length > 0;
  const shareAxes = members.every((cell) => cell.axes.length === axes.length);
  const natural = shareAxes && !isOfPairs && axes.some(varies) ? axes : titles;
  return Object.assign(matrix, {
    members,
    axes,
    isOfPairs,
    varying: unique([...natural, ...axes]).filter(varies),
    leading: leadingAxes(members, natural.filter(varies)),
  });
}

const matrices = data.matrices.map(readMatrix);
