// A table that is too wide is drawn as several, one under another, so that no column is lost.

/**
 * Fills an element of the page with tables that fit in `room` pixels.
 * `draw` returns the table for some columns. Its row of class "columns" ends with their headings.
 */
function drawInBands(holder, room, columns, draw) {
  const whole = draw(columns);
  fill(holder, whole);
  if (columns.length < 2 || whole.offsetWidth <= room) return;
  const headings = [...whole.querySelector("tr.columns").children].slice(-columns.length);
  const widths = headings.map((one) => one.getBoundingClientRect().width);
  const margin = whole.offsetWidth - sum(widths);
  const bands = [];
  let used = Infinity;
  for (const [index, column] of columns.entries()) {
    if (used + widths[index] > room) {
      bands.push([]);
      used = margin;
    }
    bands.at(-1).push(column);
    used += widths[index];
  }
  fill(holder, bands.map(draw));
}

function isOnPaper() {
  return document.documentElement.classList.contains("paper");
}

function isOnPhone() {
  return !isOnPaper() && matchMedia("(max-width: 640px)").matches;
}
