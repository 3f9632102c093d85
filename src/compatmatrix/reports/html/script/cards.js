// A card is one view of one matrix, with its own menus. It is drawn again only when it changes.

/** A card starts with about this many tiles at most, which keeps a large run responsive. */
const TILES_AT_A_TIME = 2000;

class Card {
  #view;
  #selection = null;
  #drawnFor = "";
  #limits = new Map();

  /** `view` is given the card and the selection, and calls `show` or `showNothing`. */
  constructor(kind, matrix, view) {
    this.kind = kind;
    this.matrix = matrix;
    this.#view = view;
    this.element = element("section", { class: "card", hidden: "" });
    this.section = document.getElementById(kind);
    this.section.append(this.element);
  }

  /** Returns the key under which the address holds one of this card's settings. */
  key(name) {
    return `${this.matrix.name}.${this.kind}.${name}`;
  }

  #settings(width) {
    return JSON.stringify([width, [...address].filter(([key]) => key.startsWith(this.key("")))]);
  }

  /** Returns whether the selection, the card's own settings or the page's width have changed. */
  isOutOfDate(selection, width) {
    return selection !== this.#selection || this.#settings(width) !== this.#drawnFor;
  }

  refresh(selection, width) {
    const isNewSelection = selection !== this.#selection;
    this.#selection = selection;
    this.#drawnFor = this.#settings(width);
    if (isNewSelection) {
      this.#limits.clear();
      this.#draw();
    } else {
      this.#drawInPlace();
    }
  }

  #drawInPlace() {
    const { scrollLeft, scrollTop } = this.element.querySelector(".scroller") ?? {};
    this.#draw();
    this.element.querySelector(".scroller")?.scrollTo(scrollLeft, scrollTop);
  }

  /** Draws the card, and leaves the focus and the page's scroll position where they were. */
  #draw() {
    const control = this.element.querySelector(":focus")?.dataset.control;
    // Its tables are measured in the page, so it must be visible.
    this.section.hidden = false;
    this.element.hidden = false;
    this.element.style.minHeight = `${this.element.offsetHeight}px`;
    this.#view(this, this.#selection);
    this.element.style.minHeight = "";
    const controls = [...this.element.querySelectorAll("[data-control]")];
    controls.find((one) => one.dataset.control === control)?.focus({ preventScroll: true });
  }

  /** Fills the card. Its heading has the axis values that `shown` cells share. */
  show(shown, menus, ...body) {
    const facts = shown.length > 0 ? sharedValues(shown) : [];
    if (shown.length < this.matrix.members.length) {
      facts.push(`${shown.length} of ${this.matrix.members.length} cells`);
    }
    const title = element("h3", {}, `${this.matrix.name} `, muted(facts.join(" · ")));
    fill(this.element, element("div", { class: "controls" }, title, menus), body);
  }

  /** Hides the card, unless one of its own menus may be why it is empty. */
  showNothing(menus, ...body) {
    const prefixes = [this.key(""), axisKey(this.matrix, "")];
    const isOwn = (key) => prefixes.some((prefix) => key.startsWith(prefix));
    this.show([], menus, body, element("p", { class: "hint" }, "Nothing matches."));
    this.element.hidden = ![...address.keys()].some(isOwn);
  }

  /** Returns the first items of a list, and a function that makes a button for more, or null. */
  firstOf(name, items, limit, noun) {
    const current = this.#limits.get(name) ?? limit;
    if (items.length <= current) return { first: items, more: null };
    const showMore = () => {
      this.#limits.set(name, current + 3 * limit);
      this.#drawInPlace();
    };
    const more = () => {
      const made = moreButton(items.length - current, showMore, noun);
      made.dataset.control = `more ${name}`;
      return made;
    };
    return { first: items.slice(0, current), more };
  }

  /** Returns a menu for each axis, which filters every card of the matrix. */
  axisMenus(hidden = []) {
    const { matrix } = this;
    const isOffered = (axis) => matrix.leading.includes(axis) && !hidden.includes(axis);
    const axes = matrix.varying.filter(
      (one) => isOffered(one) || address.has(axisKey(matrix, one)),
    );
    return axes.map((axis) =>
      keyMenu(axis, axisKey(matrix, axis), "all", labelsOf(matrix.members, axis)),
    );
  }
}

/** Returns a labelled menu. `onchoice` is given the position of the choice. */
function menu(name, choices, position, onchoice) {
  const options = choices.map((choice) => element("option", {}, choice));
  const onchange = () => onchoice(select.selectedIndex);
  const select = element("select", { "aria-label": name, "data-control": name, onchange }, options);
  select.selectedIndex = position;
  return element("label", {}, `${name} `, select);
}

/** Returns a menu of the values of one key of the address. `none` is shown while it has none. */
function keyMenu(name, key, none, values) {
  const position = values.indexOf(address.get(key)) + 1;
  return menu(name, [none, ...values], position, (index) => go({ [key]: values[index - 1] }));
}

/** Returns how many rows of so many tiles a card starts with. */
function rowsAtATime(tilesInRow) {
  return Math.min(100, Math.max(10, Math.ceil(TILES_AT_A_TIME / tilesInRow)));
}
