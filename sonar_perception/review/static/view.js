// Zoom and pan: the map between a picture's coordinates and the screen's.
import { clamp, drag } from "./dom.js";

const ZOOM_RANGE = [0.5, 40]; // As multiples of the zoom that fits the picture.
const MARGIN = 14;

export class View {
  scale = 1;
  #fitting = 1;
  #offset = [0, 0];
  #bounds = [0, 0, 1, 1];

  constructor(element, onChange) {
    this.element = element;
    this.onChange = onChange;
    new ResizeObserver(() => this.fit()).observe(element);
    const wheel = (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      this.zoom(Math.exp(-pixels / 500), this.#pointer(event));
    };
    element.addEventListener("wheel", wheel, { passive: false });
    element.addEventListener("contextmenu", (event) => event.preventDefault());
  }

  get size() {
    return [this.element.clientWidth, this.element.clientHeight];
  }

  // Look at this rectangle. Frames change their size with the sonar's range, and the zoom stays.
  frame(bounds) {
    if (String(bounds) === String(this.#bounds)) return;
    const zoom = this.scale / this.#fitting;
    const shares = this.centre().map(
      (at, axis) => (at - this.#bounds[axis]) / this.#bounds[axis + 2],
    );
    this.#bounds = bounds;
    this.fit();
    if (zoom === 1) return;
    this.scale *= zoom;
    this.centreOn(...shares.map((share, axis) => bounds[axis] + share * bounds[axis + 2]));
  }

  fit() {
    const [[x, y, width, height], [across, down]] = [this.#bounds, this.size];
    if (!across) return;
    this.scale = this.#fitting = Math.min(
      (across - 2 * MARGIN) / width,
      (down - 2 * MARGIN) / height,
    );
    this.centreOn(x + width / 2, y + height / 2);
  }

  centreOn(x, y) {
    this.#offset = [x, y].map((at, axis) => this.size[axis] / 2 - at * this.scale);
    this.onChange();
  }

  zoom(factor, about = this.size.map((side) => side / 2)) {
    const fixed = this.fromScreen(...about);
    this.scale = clamp(this.scale * factor, ...ZOOM_RANGE.map((limit) => limit * this.#fitting));
    this.#offset = about.map((at, axis) => at - fixed[axis] * this.scale);
    this.onChange();
  }

  pan(press) {
    const start = this.#offset;
    drag(this.element, press, ({ clientX, clientY }) => {
      this.#offset = [start[0] + clientX - press.clientX, start[1] + clientY - press.clientY];
      this.onChange();
    });
  }

  toScreen(...point) {
    return point.map((at, axis) => at * this.scale + this.#offset[axis]);
  }

  fromScreen(...point) {
    return point.map((at, axis) => (at - this.#offset[axis]) / this.scale);
  }

  centre() {
    return this.fromScreen(...this.size.map((side) => side / 2));
  }

  at(event) {
    return this.fromScreen(...this.#pointer(event));
  }

  #pointer({ clientX, clientY }) {
    const { left, top } = this.element.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }
}
