// The panel at the side of the page, which shows the cell or the test that the address names.

const panel = document.getElementById("panel");

let panelDrawnFor = "";
let wasPressedOutside = false;

function drawPanel() {
  const cell = cellsById.get(address.get("cell"));
  const test = testsById.get(address.get("test"));
  const wanted = panelHash({ cell, test });
  if (wanted === panelDrawnFor) return;
  panelDrawnFor = wanted;
  if (!cell && !test) {
    panel.close();
    return;
  }
  fill(panel, element("div", {}, cell ? cellPanel(cell, test) : testPanel(test)));
  if (!panel.open) {
    panel.showModal();
  }
  panel.scrollTop = 0;
}

function closePanel() {
  go({ cell: null, test: null });
}

function isOutsidePanel({ target, clientX }) {
  return target === panel && clientX < panel.getBoundingClientRect().left;
}

// A drag that selects text may end on the backdrop, and the browser calls that a click too.
panel.addEventListener("pointerdown", (event) => {
  wasPressedOutside = isOutsidePanel(event);
});
panel.addEventListener("click", (event) => {
  if (wasPressedOutside && isOutsidePanel(event)) {
    closePanel();
  }
});
panel.addEventListener("close", () => {
  // This is for the Escape key. The event comes late, and by then another panel may be open.
  if (!panel.open && panelDrawnFor !== "") {
    closePanel();
  }
});
