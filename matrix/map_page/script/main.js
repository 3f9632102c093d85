// Drawing the page from the address, and the controls that change the address.

const TYPING_PAUSE_MS = 120;
const FILTER_KEYS = ["q", "verdict", "suite", "tool", "release", "change", "rows"];
const search = document.getElementById("search");
const main = document.querySelector("main");

let pendingDraw;

function drawPage() {
  clearTimeout(pendingDraw);
  const model = modelsById.get(address.get("model"));
  const cause = causes.get(address.get("cause"));
  const isList = !model && !cause;
  document.getElementById("controls").hidden = !isList;
  if (isList) {
    drawLists(select());
  } else {
    fill(document.getElementById("sections"), model ? modelView(model) : causeView(cause));
    fill(document.getElementById("jumps"), viewLink({}, {}, "← The map"));
    fill(document.getElementById("showing"));
  }
  main.setAttribute("aria-busy", false);
}

function drawLists(selection) {
  const { filters, spansByCause, otherCauses } = selection;
  const sections = [
    spansByCause.size > 0 && causesSection(spansByCause, filters.pasted),
    selection.models.length > 0 && modelsSection(selection.models, selection.spans),
    otherCauses.length > 0 && otherCausesSection(otherCauses),
    filters.words.length === 0 && releasesSection(filters),
  ].filter(Boolean);
  fill(document.getElementById("sections"), sections);
  const jumps = sections.map((one) => button(one.dataset.title, () => one.scrollIntoView()));
  fill(document.getElementById("jumps"), jumps);
  drawControls(filters);
  const isFiltered = filters.words.length > 0 || filters.suite || narrowsResults(filters);
  const reset = () => go(Object.fromEntries(FILTER_KEYS.map((key) => [key, null])));
  const count = `${grouped(selection.models.length)} of ${counted(models.length, "model")} match`;
  fill(document.getElementById("showing"), isFiltered && [count, button("Reset", reset)]);
}

function drawControls({ verdicts, suite, tool, release, change }) {
  const query = address.get("q") ?? "";
  if (search.value.trim() !== query) {
    search.value = query;
  }
  for (const chip of chips) {
    chip.setAttribute("aria-pressed", verdicts.includes(chip.dataset.verdict));
  }
  const focused = document.activeElement.name;
  fill(
    document.getElementById("menus"),
    menu("suite", "Every suite", Object.keys(data.suites), suite, []),
    menu("tool", "Every tool", [...tools.keys()], tool?.name, ["release", "change"]),
    tool && menu("release", "Every release", tool.releases, release, ["change"]),
    release && menu("change", "Changed or not", ["broke", "fixed"], change, []),
  );
  document.querySelector("#menus").children.namedItem(focused)?.focus();
}

/** Returns a menu for a key of the address. A choice in it clears the keys that depend on it. */
function menu(key, anyText, choices, value, dependents) {
  const cleared = Object.fromEntries([...dependents, "rows"].map((one) => [one, null]));
  const onchange = () => go({ ...cleared, [key]: made.value || null });
  const made = element(
    "select",
    { name: key, "aria-label": key, onchange },
    element("option", { value: "" }, anyText),
    choices.map((choice) => element("option", {}, choice)),
  );
  made.value = value ?? "";
  return made;
}

for (const chip of chips) {
  const { verdict } = chip.dataset;
  chip.firstChild.textContent = SIGNS[verdict];
  chip.hidden = !spans.some((span) => span.verdict === verdict);
  chip.addEventListener("click", () => toggle("verdict", verdict));
}
search.addEventListener("input", () => {
  typeSearch(search.value.trim());
  clearTimeout(pendingDraw);
  main.setAttribute("aria-busy", true);
  pendingDraw = setTimeout(drawPage, TYPING_PAUSE_MS);
});
search.addEventListener("change", endTyping);
document.getElementById("theme").addEventListener("click", toggleTheme);
window.addEventListener("popstate", followBrowser);
drawPage();
