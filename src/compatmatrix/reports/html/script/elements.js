// Making elements. Text reaches the page only as text nodes and attribute values, never as markup.

/**
 * Returns a new element. An attribute such as `onclick` becomes a listener.
 * Children may be in nested arrays, and empty ones (null, "") are left out.
 */
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) {
      made.addEventListener(name.slice(2), value);
    } else {
      made.setAttribute(name, value);
    }
  }
  appendAll(made, children);
  return made;
}

function appendAll(parent, children) {
  for (const child of children) {
    if (Array.isArray(child)) {
      appendAll(parent, child);
    } else if (child) {
      parent.append(child);
    }
  }
}

function fill(parent, ...children) {
  parent.replaceChildren();
  appendAll(parent, children);
}

function muted(text) {
  return element("span", { class: "muted" }, text);
}

function button(text, onclick, attributes = {}) {
  return element("button", { type: "button", onclick, ...attributes }, text);
}

function moreButton(count, onclick, noun = "") {
  const what = noun ? counted(count, `more ${noun}`) : `${grouped(count)} more`;
  return button(`and ${what}`, onclick, { class: "more" });
}

/** Returns the first of some items, and a button that puts more of them in its own place. */
function firstFew(items, limit, draw) {
  const rest = items.slice(limit);
  const shown = items.slice(0, limit).map(draw);
  if (rest.length === 0) return shown;
  const more = moreButton(rest.length, () => expand(more, firstFew(rest, limit * 5, draw)));
  return [...shown, more];
}

function expand(more, children) {
  const fragment = document.createDocumentFragment();
  appendAll(fragment, children);
  more.replaceWith(fragment);
}

function grouped(number) {
  return number.toLocaleString("en");
}

function counted(count, noun) {
  return count === 1 ? `1 ${noun}` : `${grouped(count)} ${noun}s`;
}

function duration(seconds) {
  return seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
}

function unique(values) {
  return [...new Set(values)];
}

function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}
