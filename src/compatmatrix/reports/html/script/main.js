// Drawing the page from the address, and the events that change the address.

const TYPING_PAUSE_MS = 120;
const isLargeRun = cells.length > 1000 || sum(cells.map((cell) => cell.results.length)) > 20000;

const main = document.querySelector("main");
const search = document.getElementById("search");
const sectionHolder = document.getElementById("sections");
const sections = [...sectionHolder.children];
const cards = makeCards();

let selection = null;
let selectedFor = null;
let pendingDraw = 0;

function makeCards() {
  const tested = matrices.filter(({ members }) => members.some((cell) => cell.results.length > 0));
  // A search for a model asks where it loads, more than where it was made.
  const pairsFirst = tested.toSorted((one, other) => other.isOfPairs - one.isOfPairs);
  const withArtifacts = matrices.filter(({ artifacts }) => artifacts.length > 0);
  return [
    ...matrices.map((matrix) => new Card("cells", matrix, cellsView)),
    ...pairsFirst.map((matrix) => new Card("tests", matrix, testsView)),
    ...withArtifacts.map((matrix) => new Card("artifacts", matrix, artifactsView)),
  ];
}

function drawFilters() {
  const query = address.get("q") ?? "";
  if (search.value.trim() !== query) {
    search.value = query;
  }
  for (const kind of ["status", "flag"]) {
    for (const chip of document.querySelectorAll(`[data-${kind}]`)) {
      chip.setAttribute("aria-pressed", address.has(kind, chip.dataset[kind]));
    }
  }
  const keys = [...address.keys()].filter((key) => !PANEL_KEYS.includes(key));
  const reset = () => go(Object.fromEntries(keys.map((key) => [key, null])));
  const count = `${grouped(selection.found.size)} of ${counted(cells.length, "cell")} match `;
  const showing = document.getElementById("showing");
  fill(showing, keys.some(isFilterKey) && count, keys.length > 0 && button("Reset", reset));
}

/** Puts the tests first if the search asks about them. */
function orderSections() {
  const isFirst = (section) => selection.isAboutTests && section.id === "tests";
  const ordered = [...sections.filter(isFirst), ...sections.filter((one) => !isFirst(one))];
  if (sectionHolder.firstElementChild !== ordered[0]) {
    sectionHolder.append(...ordered);
  }
}

/** Hides the sections that are empty, and links to the others. */
function drawJumps() {
  for (const [section, own] of Map.groupBy(cards, (card) => card.section)) {
    section.hidden = own.every((card) => card.element.hidden);
  }
  const jumps = [...sectionHolder.children]
    .filter((section) => !section.hidden)
    .map((section) => button(section.dataset.title, () => section.scrollIntoView()));
  fill(document.getElementById("jumps"), jumps);
}

/** Draws the cards that have changed. In a large run, keys and clicks are heard between cards. */
function drawCards() {
  const width = [innerWidth, isOnPaper()];
  const inPageOrder = [...sectionHolder.children].flatMap((section) =>
    cards.filter((card) => card.section === section),
  );
  const waiting = inPageOrder.filter((card) => card.isOutOfDate(selection, width));
  const count = isLargeRun && !isOnPaper() ? 1 : waiting.length;
  for (const card of waiting.slice(0, count)) {
    card.refresh(selection, width);
  }
  drawJumps();
  const hasMore = waiting.length > count;
  main.setAttribute("aria-busy", hasMore);
  if (hasMore) {
    pendingDraw = setTimeout(drawCards);
  }
}

function drawPage() {
  clearTimeout(pendingDraw);
  const filters = JSON.stringify([...address].filter(([key]) => isFilterKey(key)).sort());
  if (filters !== selectedFor) {
    selectedFor = filters;
    selection = select();
    filterLists(selection);
  }
  drawFilters();
  orderSections();
  drawCards();
  drawPanel();
}

/** Draws the page once keys, or changes of its width, have stopped coming. */
function drawSoon() {
  clearTimeout(pendingDraw);
  main.setAttribute("aria-busy", true);
  pendingDraw = setTimeout(drawPage, TYPING_PAUSE_MS);
}

/** Lays the page out for the width of paper, with every cause open, or for the screen again. */
function setPaper(isPaper) {
  document.documentElement.classList.toggle("paper", isPaper);
  const selector = isPaper ? "details.card:not([open])" : "details.opened-for-paper";
  for (const details of document.querySelectorAll(selector)) {
    details.open = isPaper;
    details.classList.toggle("opened-for-paper", isPaper);
  }
  drawPage();
}

/** Opens a link's panel, and keeps the filters. With a key held, the browser opens a new tab. */
function followLink(link, event) {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const keys = readAddress(link.getAttribute("href"));
  go({ cell: keys.get("cell"), test: keys.get("test") });
}

function handleClick(event) {
  const { target } = event;
  const link = target.closest("a[href^='#']");
  const chip = target.closest("[data-status], [data-flag]");
  if (link) {
    followLink(link, event);
  } else if (chip) {
    const kind = chip.dataset.status ? "status" : "flag";
    toggle(kind, chip.dataset[kind]);
  } else if (target.matches("[data-more-cells], [data-more-tests]")) {
    showRest(target);
  } else if (target.matches(".copy")) {
    copyCommand(target);
  } else if (target.id === "theme") {
    toggleTheme();
  } else if (endsSelection(target)) {
    event.preventDefault();
  }
}

/** Returns whether a click only ended selecting text in a summary, and so must not fold it. */
function endsSelection(target) {
  const selected = getSelection();
  const summary = target.closest("summary");
  return !selected.isCollapsed && !target.closest("a") && summary?.contains(selected.focusNode);
}

search.addEventListener("input", () => {
  typeSearch(search.value.trim());
  drawSoon();
});
search.addEventListener("change", endTyping);
document.addEventListener("click", handleClick);
window.addEventListener("popstate", followBrowser);
window.addEventListener("resize", drawSoon);
window.addEventListener("beforeprint", () => setPaper(true));
window.addEventListener("afterprint", () => setPaper(false));
linkTests();
foldInnerLists();
drawPage();
