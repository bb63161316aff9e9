// The live chart of one quantity: a line for each place, or a heat map where they are many.

import { byId, colour, fill, format, legendItem, natural, styled, svg } from "./status.parts.js";

const HISTORY = 60; // points in the chart
const MOST_LINES = 8; // past that, the chart is a heat map

let step = null; // the latest: {quantities, since, time}
let history = []; // of the chosen quantity
let chosen = null;

function drawChoice() {
  const names = [...step.quantities.keys()];
  const name = chosen ?? names[0];
  if (name && !names.includes(name)) names.unshift(name);
  if (byId("choice").value !== name) history = [];
  fill(
    byId("choice"),
    names.map((each) => new Option(each, each)),
  );
  byId("choice").value = name;
}

// A round number at or above the highest value, whose quarters are round too.
function ceiling(highest) {
  if (!(highest > 0)) return 1;
  const magnitude = 10 ** Math.floor(Math.log10(highest));
  return (
    magnitude * [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10].find((factor) => factor * magnitude >= highest)
  );
}

function chartLines({ places, unit, low, high, box, x }) {
  const y = (value) => box.bottom - ((box.bottom - box.top) * (value - low)) / (high - low);
  const grid = [0, 1, 2, 3, 4]
    .map((quarter) => low + ((high - low) * quarter) / 4)
    .flatMap((value) => [
      svg("line", { x1: box.left, x2: box.right, y1: y(value), y2: y(value) }),
      svg("text", { x: box.left - 8, y: y(value) + 4, "text-anchor": "end" }, format(value, unit)),
    ]);
  const lines = places.map((place, index) => {
    const steps = history.map((point, at) => {
      if (!point.places.has(place)) return "";
      const command = history[at - 1]?.places.has(place) ? "L" : "M";
      return `${command}${x(point.time)},${y(point.places.get(place))}h0`;
    });
    return styled(svg("path", { d: steps.join("") }), { stroke: colour(index) });
  });
  const legend = places.map((place, index) => {
    const value = history.at(-1).places.get(place);
    return legendItem(colour(index), place, value === undefined ? "none" : format(value, unit));
  });
  return [[...grid, ...lines], legend];
}

function chartHeatMap({ places, unit, low, high, box, x }) {
  const height = (box.bottom - box.top) / places.length;
  const shade = (value) => 0.08 + (0.92 * (value - low)) / (high - low);
  const shapes = places.flatMap((place, row) => {
    const y = box.top + row * height;
    const cells = history
      .filter((point) => point.places.has(place))
      .map((point) =>
        svg("rect", {
          x: x(point.since),
          width: x(point.time) - x(point.since),
          y,
          height: height > 6 ? height - 1 : height,
          opacity: shade(point.places.get(place)),
        }),
      );
    if (row % Math.ceil(16 / height)) return cells;
    return [
      ...cells,
      svg("text", { x: box.left - 8, y: y + height / 2 + 4, "text-anchor": "end" }, place),
    ];
  });
  const legend = [low, (low + high) / 2, high].map((value) =>
    legendItem(colour(0), "", format(value, unit), shade(value)),
  );
  return [shapes, legend];
}

function drawChart() {
  const { width, height } = byId("chart").getBoundingClientRect();
  const places = [...new Set(history.flatMap((point) => [...point.places.keys()]))].sort(natural);
  if (!places.length) {
    byId("chart").replaceChildren(
      svg(
        "text",
        { x: "50%", y: "50%", "text-anchor": "middle" },
        "No rates yet. The chart shows events that are counted for CPUs or uncore units.",
      ),
    );
    byId("legend").replaceChildren();
    return;
  }
  const longest = Math.max(...places.map((place) => place.length));
  const box = {
    left: places.length > MOST_LINES ? 16 + 7 * longest : 72,
    right: width - 2,
    top: 8,
    bottom: height - 22,
  };
  const end = history.at(-1).time;
  const span = Math.max(10, end - history[0].time);
  const x = (time) =>
    Math.max(box.left, box.right - ((box.right - box.left) * (end - time)) / span);
  const values = history.flatMap((point) => [...point.places.values()]);
  const lowest = values.reduce((a, b) => Math.min(a, b), 0);
  const [shapes, legend] = (places.length > MOST_LINES ? chartHeatMap : chartLines)({
    places,
    box,
    x,
    unit: history.at(-1).unit,
    low: lowest < 0 ? -ceiling(-lowest) : 0,
    high: ceiling(values.reduce((a, b) => Math.max(a, b), 0)),
  });
  byId("chart").replaceChildren(
    ...shapes,
    svg("text", { x: box.left, y: height - 4 }, `${Math.round(span)} s ago`),
    svg("text", { x: box.right, y: height - 4, "text-anchor": "end" }, "now"),
  );
  fill(byId("legend"), legend);
  const kind = places[0].replace(/ [0-9].*/, "");
  byId("chart-title").textContent = `By ${kind === "cpu" ? "CPU" : kind}`;
}

function extendHistory() {
  const { quantities, since, time } = step;
  if (!(since < time)) {
    history = []; // the first status, or the machine restarted
    return;
  }
  const quantity = quantities.get(byId("choice").value);
  const unit = quantity?.unit ?? history.at(-1)?.unit ?? "";
  history.push({ since, time, unit, places: quantity?.places ?? new Map() });
  history = history.slice(-HISTORY);
}

export function advanceChart(quantities, since, time) {
  step = { quantities, since, time };
  drawChoice();
  extendHistory();
  drawChart();
}

byId("choice").addEventListener("change", () => {
  chosen = byId("choice").value;
  history = [];
  extendHistory();
  drawChart();
});
addEventListener("resize", drawChart);
