// Small parts that the rest is made of. A string always goes in as a text node.

export const byId = (id) => document.getElementById(id);
export const sum = (values) => [...values].reduce((total, value) => total + value, 0);
export const colour = (index) => `var(--c${index})`;
export const spaced = (name) => name.replaceAll("_", " ");
export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const natural = new Intl.Collator("en", { numeric: true }).compare;

export function html(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export function styled(element, style) {
  Object.assign(element.style, style);
  return element;
}

// Leaves what has not changed alone, so that a remedy can be selected and copied.
export function fill(parent, children) {
  children.forEach((child, index) => {
    const old = parent.children[index];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.children.length > children.length) parent.lastChild.remove();
}

export function entry(map, key, fresh) {
  if (!map.has(key)) map.set(key, fresh);
  return map.get(key);
}

export function format(value, unit) {
  if (unit === "%") return percent(value);
  const rounded = Number(value.toPrecision(3));
  const power = Math.min(4, Math.max(0, Math.floor(Math.log10(Math.abs(rounded)) / 3)));
  const prefix = ["", "k", "M", "G", "T"][power];
  return `${Number((rounded / 1000 ** power).toPrecision(3))} ${prefix}${unit}`.trim();
}

export function legendItem(fillColour, name, value, opacity = 1) {
  return html(
    "li",
    "",
    styled(html("i", ""), { background: fillColour, opacity }),
    `${name} `,
    html("strong", "", value),
  );
}
