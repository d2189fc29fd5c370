// Moves and zooms the map, and keeps its grid, scale bar and pins at a readable size.
const map = document.getElementById("map");
const view = map.viewBox.baseVal;
const whole = { x: view.x, y: view.y, width: view.width, height: view.height };
const GRID_PIXELS = 90;
const CLOSE_UP_METRES = 8;

const toMap = (x, y) => new DOMPoint(x, y).matrixTransform(map.getScreenCTM().inverse());

function shape(tag, attributes, text = "") {
  const element = document.createElementNS(map.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

function draw() {
  const box = map.getBoundingClientRect();
  const from = toMap(box.left, box.top), to = toMap(box.right, box.bottom);
  const pixel = (to.x - from.x) / box.width;
  const power = 10 ** Math.floor(Math.log10(GRID_PIXELS * pixel));
  const step = [1, 2, 5, 10].find((n) => n * power >= GRID_PIXELS * pixel) * power;
  const west = Number(map.dataset.west), north = Number(map.dataset.north);
  const label = (x, y, metres) =>
    shape("text", { transform: `translate(${x} ${y}) scale(${pixel})`, "font-size": 11 }, +metres.toFixed(3));
  const parts = [];
  for (let east = Math.ceil((west + from.x) / step) * step; east < west + to.x; east += step) {
    const x = east - west;
    parts.push(shape("line", { x1: x, x2: x, y1: from.y, y2: to.y }), label(x + 4 * pixel, to.y - 6 * pixel, east));
  }
  for (let up = Math.ceil((north - to.y) / step) * step; up < north - from.y; up += step) {
    const y = north - up;
    parts.push(shape("line", { x1: from.x, x2: to.x, y1: y, y2: y }), label(from.x + 6 * pixel, y - 4 * pixel, up));
  }
  document.getElementById("grid").replaceChildren(...parts);
  map.style.setProperty("--pixel", pixel);
  const scale = document.getElementById("scale");
  scale.style.width = `${step / pixel}px`;
  scale.textContent = `${+step.toFixed(3)} m`;
}

function show(next) {
  Object.assign(view, next);
  draw();
}

function zoom(factor, at = { x: view.x + view.width / 2, y: view.y + view.height / 2 }) {
  const width = Math.min(Math.max(view.width / factor, 0.5), 4 * whole.width), by = width / view.width;
  show({ x: at.x - (at.x - view.x) * by, y: at.y - (at.y - view.y) * by, width, height: view.height * by });
}

document.getElementById("in").onclick = () => zoom(2);
document.getElementById("out").onclick = () => zoom(0.5);
document.getElementById("all").onclick = () => show(whole);
map.ondblclick = (event) => zoom(2, toMap(event.clientX, event.clientY));
map.onwheel = (event) => {
  if (!event.ctrlKey) return; // A plain wheel scrolls the page; a pinch comes with Ctrl.
  event.preventDefault();
  zoom(event.deltaY < 0 ? 1.15 : 1 / 1.15, toMap(event.clientX, event.clientY));
};
let grip;
map.onpointerdown = (event) => (grip = toMap(event.clientX, event.clientY));
map.onpointermove = (event) => {
  if (!event.buttons || !grip) return;
  const now = toMap(event.clientX, event.clientY);
  show({ x: view.x + grip.x - now.x, y: view.y + grip.y - now.y });
};
for (const link of document.querySelectorAll("[data-pin]")) {
  link.onclick = () => {
    const { e: x, f: y } = document.getElementById(link.dataset.pin).transform.baseVal[0].matrix;
    const half = CLOSE_UP_METRES / 2;
    show({ x: x - half, y: y - half, width: 2 * half, height: 2 * half });
  };
}
for (const button of document.querySelectorAll("[data-shows]")) {
  button.onclick = () => {
    const hide = button.getAttribute("aria-pressed") === "true";
    button.setAttribute("aria-pressed", !hide);
    for (const element of document.querySelectorAll("[data-label]")) {
      if (element.dataset.label === button.dataset.shows) element.classList.toggle("off", hide);
    }
  };
}
new ResizeObserver(draw).observe(map);
