// Sorts the status's rates into what can be charted.

import { entry, natural, spaced } from "./status.parts.js";

const PLACE_LABELS = ["cpu", "numa_node", "package", "core", "domain"];
const UNITS = { events_total: "/s", seconds_total: "s/s", bytes_total: "B/s", joules_total: "W" };
const HEADLINES = [
  "ipc",
  "frequency_hertz",
  "instructions",
  "cycles",
  "branch_miss_ratio",
  "cache_miss_ratio",
  "context-switches",
  "cpu-migrations",
  "page-faults",
];

const rank = (name) => (HEADLINES.includes(name) ? HEADLINES.indexOf(name) : HEADLINES.length);

function placeOf(labels) {
  const names = PLACE_LABELS.filter((name) => labels[name]);
  return names.map((name) => `${spaced(name)} ${labels[name]}`).join(" ") || "machine";
}

function metricUnit(name) {
  const units = { _ratio: "%", _hertz: "Hz", _bytes_per_second: "B/s", _watts: "W" };
  return Object.entries(units).find(([suffix]) => name.endsWith(suffix))?.[1] ?? "";
}

// A family's name without its scope, such as "events_total".
export const kindOf = (family) => family.replace(/^pmu_[a-z]+_/, "");

// What can be charted, by name, with the headlines first.
export function gatherQuantities(status) {
  const found = new Map();
  for (const { family, labels, rate } of status.series) {
    const kind = kindOf(family);
    const isMetric = kind === "metric";
    if (rate === null || !(isMetric || kind === "level" || kind in UNITS)) continue;
    const mode = isMetric && labels.mode && labels.mode !== "all" ? ` (${labels.mode})` : "";
    const name = (isMetric ? labels.metric : labels.event) + mode;
    const unit = isMetric ? metricUnit(labels.metric) : (UNITS[kind] ?? "");
    const quantity = entry(found, name, {
      name,
      unit,
      isMetric,
      places: new Map(),
      pmus: new Map(),
    });
    // Counts add up over a place's PMUs. Formulas do not, so each PMU is a place of its own.
    const shared = isMetric && quantity.places.has(placeOf(labels));
    const place = placeOf(labels) + (shared ? ` ${labels.pmu}` : "");
    quantity.places.set(place, (quantity.places.get(place) ?? 0) + rate);
    quantity.pmus.set(labels.pmu, (quantity.pmus.get(labels.pmu) ?? 0) + rate);
  }
  return new Map([...found].sort(([a], [b]) => rank(a) - rank(b) || natural(a, b)));
}
