// What the page says of a result and of a known bug.

function bugLink(id) {
  const { url } = bugOf(id);
  return url ? element("a", { href: url, rel: "noreferrer" }, id) : element("b", {}, id);
}

function workaroundLine(workaround) {
  return workaround && element("span", { class: "workaround" }, `Workaround: ${workaround}`);
}

/** Returns a known bug's link and title, with the versions that have it and its workaround. */
function bugDescription(id) {
  const { title, when, workaround } = bugOf(id);
  return [
    bugLink(id),
    ` ${title}`,
    when && element("span", { class: "when" }, `Affects ${when}`),
    workaroundLine(workaround),
  ];
}

function note(content) {
  return content ? element("span", { class: "note" }, content) : null;
}

/** Returns why a result is what it is. */
function reasonNotes({ bug, stage, note: error, blame, reproducer }) {
  const where = stage && `at ${stage}`;
  return [
    note(bug && ["known bug ", bugDescription(bug)]),
    note([where, error].filter(Boolean).join(": ")),
    note(blame && ["blame: ", element("b", {}, blame)]),
    note(reproducer && ["reproducer: ", element("code", {}, reproducer)]),
  ];
}

function panelTop(badge) {
  return element("div", { class: "top" }, badge, button("Close", closePanel));
}
