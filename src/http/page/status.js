// Polls status.json and draws it. Every name from the server goes in as a text node.

const POLL_MS = 1000;
const HISTORY = 60; // points in the chart
const MOST_LINES = 8; // past that, the chart is a heat map
const MOST_ROWS = 200;
const MOST_NOTICES = 4;
const MOST_TILES = 6;
const PLACE_LABELS = ["cpu", "numa_node", "package", "core", "domain"];
const UNITS = { events_total: "/s", seconds_total: "s/s", bytes_total: "B/s", joules_total: "W" };
const HEADLINES = ["ipc", "frequency_hertz", "instructions", "cycles", "branch_miss_ratio",
  "cache_miss_ratio", "context-switches", "cpu-migrations", "page-faults"];
const CATEGORIES = new Map([
  ["retiring", 2], ["bad_speculation", 3], ["frontend_bound", 4], ["backend_bound", 1],
  ["smt_contention", 7],
]);

let latest = null; // the last status
let totals = new Map(); // each counter's value in it
let quantities = new Map(); // what can be charted, from the last two statuses
let history = []; // of the chosen quantity: {time, places}
let chosen = null;

const byId = (id) => document.getElementById(id);
const sum = (values) => [...values].reduce((total, value) => total + value, 0);
const colour = (index) => `var(--c${index % MOST_LINES})`;
const spaced = (name) => name.replaceAll("_", " ");
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const natural = new Intl.Collator("en", { numeric: true }).compare;

function html(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function styled(element, style) {
  Object.assign(element.style, style);
  return element;
}

// Leaves what has not changed alone, so that a remedy can be selected and copied.
function fill(parent, children) {
  children.forEach((child, index) => {
    const old = parent.children[index];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.children.length > children.length) parent.lastChild.remove();
}

function entry(map, key, fresh) {
  if (!map.has(key)) map.set(key, fresh);
  return map.get(key);
}

function format(value, unit) {
  if (unit === "%") return percent(value);
  const rounded = Number(value.toPrecision(3));
  const power = Math.min(4, Math.max(0, Math.floor(Math.log10(Math.abs(rounded)) / 3)));
  const prefix = ["", "k", "M", "G", "T"][power];
  return `${Number((rounded / 1000 ** power).toPrecision(3))} ${prefix}${unit}`.trim();
}

// From totals to rates

function placeOf(labels) {
  const names = PLACE_LABELS.filter((name) => labels[name]);
  return names.map((name) => `${spaced(name)} ${labels[name]}`).join(" ") || "machine";
}

function metricUnit(name) {
  const units = { _ratio: "%", _hertz: "Hz", _bytes_per_second: "B/s", _watts: "W" };
  return Object.entries(units).find(([suffix]) => name.endsWith(suffix))?.[1] ?? "";
}

// Gives each series of the status a `rate`: null for a counter that is seen for the first time.
function addRates(status) {
  const before = totals;
  totals = new Map();
  for (const series of status.series) {
    const key = series.family + JSON.stringify(series.labels);
    const rise = series.value - before.get(key);
    series.kind = series.family.replace(/^pmu_[a-z]+_/, "");
    if (!series.kind.endsWith("_total")) series.rate = series.value;
    else series.rate = rise >= 0 ? rise / (status.time - latest.time) : null;
    totals.set(key, series.value);
  }
}

function gatherQuantities(status) {
  const found = new Map();
  for (const { kind, labels, rate } of status.series) {
    const isMetric = kind === "metric";
    if (rate === null || !(isMetric || kind === "level" || kind in UNITS)) continue;
    const mode = isMetric && labels.mode && labels.mode !== "all" ? ` (${labels.mode})` : "";
    const name = (isMetric ? labels.metric : labels.event) + mode;
    const unit = isMetric ? metricUnit(labels.metric) : UNITS[kind] ?? "";
    const quantity = entry(found, name, { name, unit, isMetric, places: new Map(), pmus: new Map() });
    // Counts add up over a place's PMUs. Formulas do not, so each PMU is a place of its own.
    const shared = isMetric && quantity.places.has(placeOf(labels));
    const place = placeOf(labels) + (shared ? ` ${labels.pmu}` : "");
    quantity.places.set(place, (quantity.places.get(place) ?? 0) + rate);
    quantity.pmus.set(labels.pmu, (quantity.pmus.get(labels.pmu) ?? 0) + rate);
  }
  return found;
}

function ranked() {
  const rank = ({ name }) => (HEADLINES.includes(name) ? HEADLINES.indexOf(name) : HEADLINES.length);
  return [...quantities.values()].sort((a, b) => rank(a) - rank(b) || natural(a.name, b.name));
}

// The parts of the page

function drawHeader({ version, machine }) {
  byId("version").textContent = version;
  const identity = `${machine.vendor} family ${machine.family} model ${machine.model}`;
  byId("machine").textContent = [machine.microarchitecture, identity, plural(machine.cpus, "CPU"),
    plural(machine.cores, "core"), plural(machine.packages, "package")].filter(Boolean).join(" · ");
}

function drawNotices({ events, skipped }) {
  const causes = new Map();
  for (const event of events.filter(({ message }) => message)) {
    entry(causes, event.message, new Set()).add(event.event);
  }
  const notice = (title, text) => html("div", "notice", html("strong", "", title), html("p", "", text));
  const notices = [...causes].slice(0, MOST_NOTICES).map(([message, names]) => {
    const more = names.size > 8 ? ` and ${names.size - 8} more` : "";
    return notice(`Not counting ${[...names].slice(0, 8).join(", ")}${more}`, message);
  });
  for (const { scope, reason, count } of skipped.filter((row) => row.count)) {
    notices.push(notice(`Skipping ${plural(count, `${scope} target`)}`, `Reason: ${spaced(reason)}`));
  }
  fill(byId("notices"), notices);
  return new Set([...causes.keys()].slice(0, MOST_NOTICES));
}

function drawTiles() {
  fill(byId("tiles"), ranked().slice(0, MOST_TILES).map(({ name, unit, isMetric, places }) => {
    const values = [...places.values()].sort((a, b) => a - b);
    const median = (values[values.length >> 1] + values[(values.length - 1) >> 1]) / 2;
    return html("div", "tile", html("span", "", name),
      html("strong", "", format(isMetric ? median : sum(values), unit)),
      html("small", "", values.length > 1 ? `${isMetric ? "median" : "sum"} of ${values.length}` : ""));
  }));
}

function drawChoice() {
  const names = ranked().map(({ name }) => name);
  const name = chosen ?? names[0];
  if (name && !names.includes(name)) names.unshift(name);
  if (byId("choice").value !== name) history = [];
  fill(byId("choice"), names.map((each) => new Option(each, each)));
  byId("choice").value = name;
}

function legendItem(fillColour, name, value, opacity = 1) {
  return html("li", "", styled(html("i", ""), { background: fillColour, opacity }), `${name} `,
    html("strong", "", value));
}

// A round number at or above the highest value, whose quarters are round too.
function ceiling(highest) {
  if (!(highest > 0)) return 1;
  const magnitude = 10 ** Math.floor(Math.log10(highest));
  return magnitude * [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10].find((step) => step * magnitude >= highest);
}

function chartLines({ places, unit, low, high, box, x }) {
  const y = (value) => box.bottom - (box.bottom - box.top) * (value - low) / (high - low);
  const grid = [0, 1, 2, 3, 4].map((step) => low + (high - low) * step / 4).flatMap((value) => [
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
  const shade = (value) => 0.08 + 0.92 * (value - low) / (high - low);
  const shapes = places.flatMap((place, row) => {
    const y = box.top + row * height;
    const cells = history.filter((point) => point.places.has(place)).map((point) => svg("rect", {
      x: x(point.since), width: x(point.time) - x(point.since), y,
      height: height > 6 ? height - 1 : height, opacity: shade(point.places.get(place)),
    }));
    if (row % Math.ceil(16 / height)) return cells;
    return [...cells, svg("text", { x: box.left - 8, y: y + height / 2 + 4, "text-anchor": "end" }, place)];
  });
  const legend = [low, (low + high) / 2, high].map((value) =>
    legendItem(colour(0), "", format(value, unit), shade(value)));
  return [shapes, legend];
}

function drawChart() {
  const { width, height } = byId("chart").getBoundingClientRect();
  const places = [...new Set(history.flatMap((point) => [...point.places.keys()]))].sort(natural);
  if (!places.length) {
    byId("chart").replaceChildren(svg("text", { x: "50%", y: "50%", "text-anchor": "middle" },
      "No rates yet. The chart shows events that are counted for CPUs or uncore units."));
    byId("legend").replaceChildren();
    return;
  }
  const longest = Math.max(...places.map((place) => place.length));
  const box = { left: places.length > MOST_LINES ? 16 + 7 * longest : 72, right: width - 2, top: 8,
    bottom: height - 22 };
  const end = history.at(-1).time;
  const span = Math.max(10, end - history[0].time);
  const x = (time) => Math.max(box.left, box.right - (box.right - box.left) * (end - time) / span);
  const values = history.flatMap((point) => [...point.places.values()]);
  const lowest = values.reduce((a, b) => Math.min(a, b), 0);
  const [shapes, legend] = (places.length > MOST_LINES ? chartHeatMap : chartLines)({
    places, box, x, unit: history.at(-1).unit, low: lowest < 0 ? -ceiling(-lowest) : 0,
    high: ceiling(values.reduce((a, b) => Math.max(a, b), 0)),
  });
  byId("chart").replaceChildren(...shapes,
    svg("text", { x: box.left, y: height - 4 }, `${Math.round(span)} s ago`),
    svg("text", { x: box.right, y: height - 4, "text-anchor": "end" }, "now"));
  fill(byId("legend"), legend);
  const kind = places[0].replace(/ [0-9].*/, "");
  byId("chart-title").textContent = `By ${kind === "cpu" ? "CPU" : kind}`;
}

function extendHistory(since) {
  const quantity = quantities.get(byId("choice").value);
  const unit = quantity?.unit ?? history.at(-1)?.unit ?? "";
  history.push({ since, time: latest.time, unit, places: quantity?.places ?? new Map() });
  history = history.slice(-HISTORY);
}

function topdownBar(className, parts) {
  const bar = html("div", `bar ${className}`, ...parts.map(({ shade, share, opacity }) =>
    styled(html("i", ""), { background: shade, opacity, width: `${100 * share}%` })));
  const legend = parts.filter(({ name }) => name).map(({ name, shade, share, opacity }) =>
    legendItem(shade, spaced(name), percent(share), opacity));
  return [bar, html("ul", "legend", ...legend)];
}

function drawTopdown({ series }) {
  const splits = new Map(); // slots are summed over CPUs, but never over kinds of core
  for (const { kind, labels, rate } of series) {
    if (!kind.startsWith("topdown_") || rate === null) continue;
    const title = labels.pmu + (labels.mode === "all" ? "" : ` (${labels.mode})`);
    const category = entry(entry(splits, title, new Map()), labels.category, { slots: 0, details: new Map() });
    if (labels.detail) category.details.set(labels.detail, (category.details.get(labels.detail) ?? 0) + rate);
    else category.slots += rate;
  }
  const drawn = [...splits].flatMap(([title, categories]) => {
    const all = sum([...categories.values()].map(({ slots }) => slots));
    if (!(all > 0)) return [];
    const top = [...CATEGORIES].filter(([name]) => categories.has(name)).map(([name, index]) =>
      ({ name, shade: colour(index), share: categories.get(name).slots / all, opacity: 1 }));
    const details = top.flatMap((part) => {
      const own = [...categories.get(part.name).details].map(([name, slots], index) =>
        ({ ...part, name, share: slots / all, opacity: index ? 0.45 : 0.8 }));
      return own.length ? own : [{ ...part, name: "", opacity: 0 }];
    });
    return html("div", "split", html("code", "", title), ...topdownBar("", top),
      ...(details.some(({ name }) => name) ? topdownBar("detail", details) : []));
  });
  byId("topdown-section").hidden = !drawn.length;
  fill(byId("topdown"), drawn);
}

function coverageCell(coverage) {
  if (coverage === null) return html("td", "");
  const level = styled(html("i", coverage < 0.25 ? "warn" : "good"), { width: percent(coverage) });
  return html("td", "", html("span", "meter", level), `${Math.round(100 * coverage)}%`);
}

function eventRow(event, explained) {
  const remedy = explained.has(event.message) ? "" : event.message;
  const quantity = ["cpu", "uncore"].includes(event.scope) ? quantities.get(event.event) : null;
  const rate = quantity?.pmus.get(event.pmu);
  const state = event.up ? html("span", "badge good", "counting")
    : html("span", `badge ${event.reason === "unsupported" ? "warn" : "bad"}`, spaced(event.reason || "down"));
  return html("tr", "",
    html("td", "", html("code", "", event.event),
      ...[event.help, remedy].filter(Boolean).map((text) => html("span", "help", text))),
    ...[state, event.pmu, event.scope, event.event_group].map((cell) => html("td", "", cell)),
    coverageCell(event.coverage),
    html("td", "number", rate === undefined ? "" : format(rate, quantity.unit)));
}

function drawEvents(status) {
  const explained = drawNotices(status);
  const wanted = byId("filter").value.toLowerCase();
  const matching = status.events.filter((event) =>
    [event.event, event.pmu, event.scope, event.event_group, event.reason].join(" ").toLowerCase().includes(wanted));
  const up = status.events.filter((event) => event.up).length;
  byId("event-count").textContent = `${up} of ${status.events.length} counting` +
    (matching.length > MOST_ROWS ? `; the first ${MOST_ROWS} are shown` : "");
  // Of a long list, the rows that are cut must not be those with a problem.
  matching.sort((a, b) => (matching.length > MOST_ROWS ? a.up - b.up : b.up - a.up));
  fill(byId("events"), matching.slice(0, MOST_ROWS).map((event) => eventRow(event, explained)));
}

function show(status) {
  if (status.time === latest?.time) return; // min_interval gave the same reading again
  if (status.time < latest?.time) [totals, history] = [new Map(), []]; // the machine restarted
  const since = latest?.time;
  addRates(status);
  latest = status;
  quantities = gatherQuantities(status);
  drawHeader(status);
  drawTiles();
  drawChoice();
  if (since < status.time) extendHistory(since);
  drawChart();
  drawTopdown(status);
  drawEvents(status);
}

function showState(text, tone) {
  byId("state").textContent = text;
  byId("state").className = `badge ${tone}`;
  document.body.classList.toggle("stale", tone === "bad");
}

async function fetchStatus() {
  try {
    // Not the bare relative URL: fetch refuses one that inherits "user:password@" from the page.
    const url = new URL("status.json", location.origin + location.pathname);
    const response = await fetch(url, { signal: AbortSignal.timeout(10000) });
    if (response.ok) return await response.json();
    showState(`HTTP ${response.status}`, "bad");
  } catch {
    showState("no answer", "bad");
  }
  return null;
}

// Each poll reads the counters, so a hidden tab makes none.
async function poll() {
  const status = document.hidden ? null : await fetchStatus();
  setTimeout(poll, status && !latest ? POLL_MS / 4 : POLL_MS);
  if (!status) return;
  showState("live", "good");
  show(status);
}

byId("choice").addEventListener("change", () => {
  chosen = byId("choice").value;
  history = [];
  extendHistory(latest.time - POLL_MS / 1000);
  drawChart();
});
byId("filter").addEventListener("input", () => latest && drawEvents(latest));
addEventListener("resize", drawChart);
poll();
