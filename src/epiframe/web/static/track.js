// Draws windows' scores along a sequence.

function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

// A bar for each bin, as high as its best window and in the colour of that window's class.
export function track(bins, colourOf, { threshold = null, means = false } = {}) {
  const viewBox = `0 0 ${bins.length || 1} 1`;
  const svg = shape("svg", { viewBox, preserveAspectRatio: "none", role: "img" });
  svg.style.shapeRendering = means ? "auto" : "crispEdges";
  svg.ariaLabel = "Scores along the sequence";
  const width = bins.length > 60 ? 1 : 0.9;
  const outlines = new Map();
  let line = "";
  bins.forEach(({ score, predicted, mean }, x) => {
    if (score === null) return;
    outlines.set(predicted, `${outlines.get(predicted) ?? ""}M${x} 1v${-score}h${width}V1z`);
    line += `${bins[x - 1]?.mean == null ? "M" : "L"}${x + 0.5} ${1 - mean}`;
  });
  for (const [name, d] of outlines) {
    svg.appendChild(shape("path", { d })).style.setProperty("--colour", colourOf(name));
  }
  if (means) svg.append(shape("path", { d: line, class: "mean" }));
  if (threshold !== null) {
    svg.append(shape("line", { x2: bins.length, y1: 1 - threshold, y2: 1 - threshold }));
  }
  return svg;
}
