// Making elements and formatting numbers. Every string becomes a text node, so no name from a file can become markup.

// Control characters and bidirectional overrides could make a name read as another.
const visible = (text) => text.replace(/[\0-\t\v-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/g,
                                       (letter) => `\\u{${letter.charCodeAt(0).toString(16)}}`);

function furnish(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat()) {
    if (child !== null) node.append(typeof child === "string" ? visible(child) : child);
  }
  return node;
}

const html = (tag, attributes = {}, ...children) => furnish(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// The attributes of something that can be clicked, or reached with the keyboard.
function action(classes, act) {
  const keydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    act();
  };
  return {class: `${classes} action`, tabindex: 0, click: act, keydown};
}

const hex = (value) => `0x${value.toString(16)}`;
const grouped = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const shortened = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

function signedHex(word) {
  const value = BigInt.asIntN(64, word);
  return value < 0n ? `-${hex(-value)}` : hex(value);
}

function byteSize(size) {
  if (size < 1024) return `${size} B`;
  const [scaled, unit] = size < 1 << 20 ? [size / 1024, "KiB"] : [size / (1 << 20), "MiB"];
  return `${Number(scaled.toFixed(1))} ${unit}`;
}
