// From the address to the spans, models and causes that it asks for.

/** A search of so many words may be a pasted error, and is held against the causes' patterns. */
const WORDS_IN_AN_ERROR = 4;
const RELEASE_NAMES = new Set(
  [...tools.values()].flatMap((tool) => tool.releases).flatMap((one) => [one, minorOf(one)]),
);

/** Returns text in the form in which it is searched, so that "MaxPool" finds "MAX_POOL_2D". */
function folded(...parts) {
  return parts.flat().join("\n").toLowerCase().replaceAll("_", "");
}

/** Returns a pattern of the registry as JavaScript's, or null where it has no such form. */
function compiled(pattern) {
  const [, flags = "", rest] = pattern.match(/^(?:\(\?([ims]+)\))?(.*)$/s);
  try {
    return rest ? new RegExp(rest.replaceAll("(?P<", "(?<"), flags) : null;
  } catch {
    return null;
  }
}

for (const cause of causes.values()) {
  cause.expression = compiled(cause.pattern);
  cause.text = folded(cause.id, cause.title);
  cause.patternText = folded(cause.pattern.replaceAll("\\", ""));
}
for (const model of models) {
  model.text = folded(model.name);
  for (const route of model.routes) {
    route.text = folded(model.name, route.name, route.operators);
  }
}
for (const span of spans) {
  span.text = folded(span.tool.name, span.error, span.cause?.text ?? []);
}

function readFilters() {
  const query = address.get("q") ?? "";
  const words = [...query.matchAll(/"([^"]+)"|\S+/g)].map((match) => folded(match[1] ?? match[0]));
  const tool = tools.get(address.get("tool"));
  const release = chosen("release", tool?.releases ?? []);
  const isError = query.split(/\s+/).length >= WORDS_IN_AN_ERROR;
  const pasted = [...causes.values()].filter((cause) => isError && cause.expression?.test(query));
  return {
    words,
    pasted: new Set(pasted),
    verdicts: address.getAll("verdict").filter((verdict) => Object.hasOwn(SIGNS, verdict)),
    suite: chosen("suite", Object.keys(data.suites)),
    tool,
    release,
    change: release && chosen("change", ["broke", "fixed"]),
  };
}

function narrowsResults({ verdicts, tool }) {
  return verdicts.length > 0 || Boolean(tool);
}

function passesMenus(span, { verdicts, suite, tool, release, change }) {
  if (verdicts.length > 0 && !verdicts.includes(span.verdict)) return false;
  if (suite && span.route.model.suite !== suite) return false;
  if (tool && span.tool !== tool) return false;
  if (change) return releasesOf(span)[0] === release && changeOf(span) === change;
  return !release || releasesOf(span).includes(release);
}

function hasWord(span, word) {
  // "1.2" finds 1.2.0, and not 1.20.
  if (RELEASE_NAMES.has(word)) return namesRelease(word, releasesOf(span));
  return span.route.text.includes(word) || span.text.includes(word);
}

function namesRelease(word, releases) {
  return releases.some((release) => `${release}.`.startsWith(`${word}.`));
}

/** Returns the filters, and all that matches them. */
function select() {
  const filters = readFilters();
  const { words, pasted, suite } = filters;
  const matching = spans.filter(
    (span) =>
      passesMenus(span, filters) &&
      (pasted.has(span.cause) || words.every((word) => hasWord(span, word))),
  );
  const found = new Set(matching.map((span) => span.route.model));
  const isNamed = (model) => words.every((word) => model.text.includes(word));
  // A model that was left out has no span, and its name must still find the reason.
  const isLeftOut = (model) =>
    model.spans.length === 0 && !narrowsResults(filters) && (!suite || model.suite === suite);
  const shown = models.filter((model) => found.has(model) || (isLeftOut(model) && isNamed(model)));
  const explaining = matching.map((span) => (filters.change === "fixed" ? span.previous : span));
  return {
    filters,
    spans: new Set(matching),
    models: [...shown.filter(isNamed), ...shown.filter((model) => !isNamed(model))],
    spansByCause: Map.groupBy(
      explaining.filter((span) => span.cause),
      (span) => span.cause,
    ),
    otherCauses: narrowsResults(filters) || suite ? [] : otherCauses(filters),
  };
}

/** Returns the entries of the registry that match the search, and that no model here shows. */
function otherCauses({ words, pasted }) {
  const has = (cause, word) => cause.text.includes(word) || cause.patternText.includes(word);
  return [...causes.values()].filter(
    (cause) =>
      cause.spans.length === 0 && (pasted.has(cause) || words.every((word) => has(cause, word))),
  );
}
