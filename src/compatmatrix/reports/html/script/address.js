// The address holds the view: the filters, the menus and the open panel.
//
// A control only changes the address, and the page is drawn from the address. So the two cannot be
// out of step. "#CELL" is short for "#cell=CELL"; no cell's id has an "=".

let address = readAddress(location.hash);
/** While a search is being typed, the address from before it. All its keys are one step back. */
let beforeTyping = null;

function readAddress(hash) {
  const text = hash.slice(1);
  if (text === "" || text.includes("=")) return new URLSearchParams(text);
  // An id may have a "+", which would otherwise be read as a space.
  return new URLSearchParams(`cell=${text.replaceAll("+", "%2B")}`);
}

function hashOf(keys) {
  if (keys.size === 0) return "";
  if (keys.size === 1 && keys.has("cell")) return `#${encodeURIComponent(keys.get("cell"))}`;
  const sorted = new URLSearchParams(keys);
  sorted.sort();
  return `#${sorted}`;
}

/** Returns the address with some keys changed. A value may be a list, or null for none. */
function addressWith(changes) {
  const keys = new URLSearchParams(address);
  for (const [key, value] of Object.entries(changes)) {
    keys.delete(key);
    for (const one of [value ?? []].flat()) {
      keys.append(key, one);
    }
  }
  return keys;
}

function store(keys, isNewStep) {
  const url = location.href.split("#")[0] + hashOf(keys);
  if (isNewStep) {
    history.pushState(null, "", url);
  } else {
    history.replaceState(null, "", url);
  }
  address = keys;
}

/** Changes the view, as one step in the browser's history. A step never changes nothing. */
function go(changes) {
  const keys = addressWith(changes);
  if (hashOf(keys) === hashOf(address)) return;
  beforeTyping = null;
  store(keys, true);
  drawPage();
}

/** Puts the search box's text in the address. */
function typeSearch(text) {
  const keys = addressWith({ q: text || null });
  if (hashOf(keys) === hashOf(address)) return;
  if (beforeTyping === null) {
    beforeTyping = hashOf(address);
    store(keys, true);
  } else if (hashOf(keys) === beforeTyping) {
    // Replacing this step would leave two equal ones, and Back would seem to do nothing.
    beforeTyping = null;
    store(keys, true);
  } else {
    store(keys, false);
  }
}

function endTyping() {
  beforeTyping = null;
}

function followBrowser() {
  address = readAddress(location.hash);
  endTyping();
  drawPage();
}

/** Adds a value to those of a key, or takes it away if it is there. */
function toggle(key, value) {
  const values = address.getAll(key);
  const others = values.filter((one) => one !== value);
  go({ [key]: values.includes(value) ? others : [...values, value] });
}

/** Returns a key's value if it is one of the choices, and else null: a link may be out of date. */
function chosen(key, choices) {
  return choices.includes(address.get(key)) ? address.get(key) : null;
}

/** Returns a link that opens a panel: a cell's, a test's, or a cell's at one of its tests. */
function panelLink({ cell, test }, attributes, ...children) {
  return element("a", { href: panelHash({ cell, test }), ...attributes }, children);
}

function panelHash({ cell, test }) {
  if (!test) return cell ? `#${encodeURIComponent(cell.id)}` : "";
  const start = cell ? `#cell=${encodeURIComponent(cell.id)}&` : "#";
  return `${start}test=${encodeURIComponent(test.id)}`;
}
