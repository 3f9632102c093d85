// A grid for each artifact, with producers across and consumers down. A place is one pair.

const MOST_FIGURES_AT_A_TIME = 12;
/** A longer menu is slow to draw, and harder to use than the search box. */
const MOST_NAMES_IN_MENU = 200;

/** Returns what became of an artifact in a pair, with each measurement as [name, value]. */
function readPlace([position, ...numbers]) {
  const [word, ...rest] = texts(numbers);
  const measured = [];
  for (let index = 0; index < rest.length; index += 2) {
    measured.push(rest.slice(index, index + 2));
  }
  return { position, cell: cells[position], word, measured };
}

function readArtifacts(matrix) {
  const artifacts = matrix.artifacts.map(({ name, places }) => ({
    name,
    places: places.map(readPlace),
  }));
  const measured = artifacts.flatMap(({ places }) => places.flatMap((place) => place.measured));
  return { artifacts, measurements: unique(measured.map(([name]) => name)) };
}

function placeSquare({ cell, word, measured }, artifact, measurement) {
  const values = measured.filter(([name]) => name === measurement).map(([, value]) => value);
  const lines = [cell.id, word, ...Object.values(cell.flags)];
  const description = [...lines, ...measured.map((pair) => pair.join(" "))].join("\n");
  const attributes = {
    class: squareClasses(cell, word),
    title: description,
    "aria-label": description,
  };
  const test = cell.results.find((result) => result.test.artifact === artifact.name)?.test;
  return panelLink({ cell, test }, attributes, [signOf(word), ...values].join(" "));
}

function drawArtifact(holder, room, matrix, artifact, rows, measurement) {
  const producerOf = ({ cell }) =>
    matrix.producerTitles.map((one) => labelOf(cell, one)).join(", ");
  const inPlanOrder = artifact.places.toSorted((one, other) => one.position - other.position);
  const producers = unique(inPlanOrder.map(producerOf));

  function draw(columns) {
    const corner = element("th", {}, muted(matrix.producerTitles.join(", ")));
    const titles = columns.map((name) => heading("col", name));
    const body = rows.map(([consumer, places]) => {
      const byProducer = new Map(places.map((place) => [producerOf(place), place]));
      const own = columns.map((name) => byProducer.get(name));
      const squares = own.map((place) => place && placeSquare(place, artifact, measurement));
      const slots = squares.map((square) => element("td", {}, square));
      return element("tr", {}, heading("row", consumer), slots);
    });
    const head = element("thead", {}, element("tr", { class: "columns" }, corner, titles));
    return element("table", {}, head, element("tbody", {}, body));
  }

  drawInBands(holder, room, producers, draw);
}

/** Returns the artifacts that the selection has, each with only its places in selected pairs. */
function selectedArtifacts(matrix, artifacts, selection) {
  const results = matrix.members.flatMap((cell) => selection.found.get(cell) ?? []);
  const names = new Set(results.map(({ test }) => test.artifact));
  const isWanted = (cell) =>
    selection.candidates.has(cell) &&
    selection.termsLeft(cell).every((term) => term.cells.size === 0 || selection.found.has(cell));
  return artifacts
    .filter(({ name }) => selection.terms.length === 0 || names.has(name))
    .map(({ name, places }) => ({ name, places: places.filter(({ cell }) => isWanted(cell)) }))
    .filter(({ places }) => places.length > 0);
}

function artifactsView(card, selection) {
  const { matrix } = card;
  matrix.byArtifact ??= readArtifacts(matrix);
  const { artifacts, measurements } = matrix.byArtifact;
  const names = artifacts.map(({ name }) => name);
  const menus = [];
  if (names.length <= MOST_NAMES_IN_MENU) {
    menus.push(keyMenu("Artifact", card.key("name"), "all", names));
  }
  if (measurements.length > 0) {
    menus.push(keyMenu("Measurement", card.key("measurement"), "none", measurements));
  }
  const wanted = chosen(card.key("name"), names);
  const named = artifacts.filter(({ name }) => wanted === null || name === wanted);
  const selected = selectedArtifacts(matrix, named, selection);
  if (selected.length === 0) {
    card.showNothing(menus);
    return;
  }
  const fitting = Math.ceil(TILES_AT_A_TIME / selected[0].places.length);
  const limit = Math.min(MOST_FIGURES_AT_A_TIME, fitting);
  const { first, more } = card.firstOf("artifacts", selected, limit, "artifact");
  const words = first.flatMap(({ places }) => places.map(({ word }) => word));
  const shown = unique(selected.flatMap(({ places }) => places.map(({ cell }) => cell)));
  const figures = element("div", { class: "artifacts" });
  card.show(shown, menus, legend(words), figures, more?.());
  const room = figures.clientWidth;
  for (const artifact of first) {
    const all = [...Map.groupBy(artifact.places, ({ cell }) => nameOf(cell, matrix.ownTitles))];
    const rowLimit = rowsAtATime(artifact.places.length / all.length);
    const rows = card.firstOf(`rows of ${artifact.name}`, all, rowLimit, "row");
    const holder = element("div");
    const caption = element("figcaption", {}, artifact.name);
    figures.append(element("figure", { class: "artifact" }, caption, holder, rows.more?.()));
    drawArtifact(holder, room, matrix, artifact, rows.first, address.get(card.key("measurement")));
  }
}
