// Building elements. Strings become text nodes, so a name can never become markup.
const SVG = "http://www.w3.org/2000/svg";

export const $ = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS(SVG, tag), attributes, children);

export function iconButton(icon, title, action, attributes = {}) {
  const click = (event) => {
    event.stopPropagation();
    action();
  };
  const symbol = svg("svg", {}, svg("use", { href: `#i-${icon}` }));
  return html(
    "button",
    { class: "icon", title, "aria-label": title, click, ...attributes },
    symbol,
  );
}

// Replacing a list between a press and its release would swallow the click, so equal ones stay.
export function showList(list, children) {
  const same =
    children.length === list.children.length &&
    children.every((child, index) => child.isEqualNode(list.children[index]));
  if (same) return;
  list.replaceChildren(...children);
  list.querySelector(".selected, [aria-pressed=true]")?.scrollIntoView({ block: "nearest" });
}

// Setting a picture's address again would fetch it again.
export function setSource(image, address) {
  if (image.getAttribute("src") !== address) image.src = address;
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export const counted = (count, one, many = `${one}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

export const metres = (length) => (length < 10 ? length.toPrecision(2) : length.toFixed(0));

// Size a canvas's pixels to its place on the screen, and draw on it in CSS pixels.
export function drawingOn(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return { pen, width, height };
}

// Follow one press of the pointer to its release.
export function drag(element, press, onMove, onRelease = () => {}) {
  const finished = new AbortController();
  const options = { signal: finished.signal };
  const end = (event) => {
    finished.abort();
    onRelease(event, event.type === "pointercancel");
  };
  element.setPointerCapture(press.pointerId);
  element.addEventListener("pointermove", onMove, options);
  element.addEventListener("pointerup", end, options);
  element.addEventListener("pointercancel", end, options);
}
