// Which part of the floor is in sight: metres to pixels, and the gestures that change that.

import { byId } from "./dom.js";
import { apart, corners } from "./geometry.js";

export const REACH_PX = 24; // of a click

const MARGIN_PX = 24;
const PX_PER_M = [0.01, 1000];
const CLICK_PX = 6;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class View {
  centre = [0, 0];
  scale = 50; // pixels a metre
  width = 0;
  height = 0;
  moved = false; // by the user, after which it no longer fits itself

  // `onGrab` may give a function for a pixel, which then follows the drag in place of the view.
  constructor(canvas, onChange, onClick, onGrab = () => null) {
    this.onChange = onChange;
    new ResizeObserver(() => {
      [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
      onChange();
    }).observe(canvas);
    this.#followPointers(canvas, onClick, onGrab);
    byId("zoom-in").onclick = () => this.zoom(1.5);
    byId("zoom-out").onclick = () => this.zoom(1 / 1.5);
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      this.zoom(Math.exp(-pixels / (event.ctrlKey ? 100 : 500)), event.offsetX, event.offsetY);
    });
    canvas.addEventListener("keydown", ({ key, shiftKey }) => {
      if (key in ARROWS) this.pan(...ARROWS[key].map((sign) => sign * (shiftKey ? 4 : 60)));
      if (key === "Enter") onClick([this.width / 2, this.height / 2]);
      if ("+=-".includes(key)) this.zoom(key === "-" ? 1 / 1.5 : 1.5);
    });
  }

  pixel([x, y]) {
    const { centre, scale, width, height } = this;
    return [width / 2 + (x - centre[0]) * scale, height / 2 - (y - centre[1]) * scale];
  }

  metres([x, y]) {
    const { centre, scale, width, height } = this;
    return [centre[0] + (x - width / 2) / scale, centre[1] - (y - height / 2) / scale];
  }

  sees(point, beyond_m = 0) {
    const [x, y] = this.pixel(point);
    const beyond = beyond_m * this.scale;
    return x > -beyond && x < this.width + beyond && y > -beyond && y < this.height + beyond;
  }

  lay(image, extent_m) {
    if (!extent_m) return;
    const [[left, bottom], [right, top]] = corners(extent_m).map((at) => this.pixel(at));
    const box = { left, top, width: right - left, height: bottom - top };
    for (const side in box) image.style[side] = `${box[side]}px`;
  }

  fit([left, bottom, right, top]) {
    const fitting = (pixels, span_m) => (pixels - 2 * MARGIN_PX) / Math.max(span_m, 2);
    this.centre = [(left + right) / 2, (bottom + top) / 2];
    this.#setScale(Math.min(fitting(this.width, right - left), fitting(this.height, top - bottom)));
  }

  pan(right, down) {
    this.centre = [this.centre[0] - right / this.scale, this.centre[1] + down / this.scale];
    this.moved = true;
    this.onChange();
  }

  bring(point, x = this.width / 2, y = this.height / 2) {
    const [nowX, nowY] = this.pixel(point);
    this.pan(x - nowX, y - nowY);
  }

  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const held = this.metres([x, y]);
    this.#setScale(this.scale * factor);
    this.bring(held, x, y);
  }

  #setScale(scale) {
    this.scale = Math.min(Math.max(scale, PX_PER_M[0]), PX_PER_M[1]);
  }

  #followPointers(canvas, onClick, onGrab) {
    const pointers = new Map();
    let dragging = false;
    let held = null;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      canvas.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
      dragging = pointers.size > 1;
      held = dragging ? null : onGrab([event.offsetX, event.offsetY]);
    });
    canvas.addEventListener("pointermove", ({ pointerId, offsetX: x, offsetY: y }) => {
      const last = pointers.get(pointerId);
      if (!last || !(dragging ||= apart(last, [x, y]) > CLICK_PX)) return;
      const other = [...pointers.values()].find((each) => each !== last);
      pointers.set(pointerId, [x, y]);
      if (held) return held([x, y]);
      this.pan((x - last[0]) / pointers.size, (y - last[1]) / pointers.size);
      if (!other) return;
      const factor = (apart([x, y], other) || 1) / (apart(last, other) || 1);
      this.zoom(factor, (x + other[0]) / 2, (y + other[1]) / 2);
    });
    canvas.addEventListener("pointerup", (event) => {
      if (pointers.delete(event.pointerId) && !dragging) onClick([event.offsetX, event.offsetY]);
    });
    canvas.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  }
}
