// A self-survey over the plan. It moves, turns, scales and mirrors only as a whole.

import { mean, minus, plus } from "./geometry.js";

const times = ([a, b], [c, d]) => [a * c - b * d, a * d + b * c]; // as complex numbers
const conjugate = ([a, b]) => [a, -b];
const squared = ([a, b]) => a * a + b * b;

export class Overlay {
  angle = 0; // in radians
  size = 1;
  mirrored = false;
  pins = new Map(); // where the two anchors that were dragged last belong

  // It starts at `centre`, or as close as it gets to the anchors that are `placed`.
  constructor(surveyed, centre, placed) {
    const middle = mean(surveyed.map(({ at_m }) => at_m));
    this.shape = new Map(surveyed.map((each) => [each.name, { ...each, at_m: minus(each.at_m, middle) }]));
    this.centre = centre;
    const known = new Map(placed.filter(({ name }) => this.shape.has(name)).map(({ name, at_m }) => [name, at_m]));
    const misfit = (mirrored) => {
      this.mirrored = mirrored;
      this.#fit(known);
      return [...known].reduce((sum, [name, at_m]) => sum + squared(minus(this.#place(name), at_m)), 0);
    };
    misfit(misfit(true) < misfit(false) - 1e-9);
  }

  get anchors() {
    return [...this.shape.values()].map((each) => ({ ...each, at_m: this.#place(each.name) }));
  }

  // The first anchor that is dragged moves all. The next turns and scales them about the first.
  pin(name, at_m) {
    this.pins.delete(name);
    this.pins = new Map([...this.pins, [name, at_m]].slice(-2));
    this.#fit(this.pins);
  }

  mirror() {
    this.mirrored = !this.mirrored;
    this.#fit(this.pins);
  }

  set(values) {
    Object.assign(this, values);
    this.pins.clear();
  }

  #own(name) {
    const { at_m } = this.shape.get(name);
    return this.mirrored ? conjugate(at_m) : at_m;
  }

  #turned(point) {
    return times(point, [this.size * Math.cos(this.angle), this.size * Math.sin(this.angle)]);
  }

  #place(name) {
    return plus(this.centre, this.#turned(this.#own(name)));
  }

  // The similarity transform with the least squared distances to `targets`.
  #fit(targets) {
    if (!targets.size) return;
    const [from, to] = [[...targets.keys()].map((name) => this.#own(name)), [...targets.values()]];
    const [fromMean, toMean] = [mean(from), mean(to)];
    const spread = from.reduce((sum, point) => sum + squared(minus(point, fromMean)), 0);
    const turn = from.map((point, n) => times(minus(to[n], toMean), conjugate(minus(point, fromMean)))).reduce(plus);
    if (squared(turn) > 1e-9) [this.angle, this.size] = [Math.atan2(turn[1], turn[0]), Math.hypot(...turn) / spread];
    this.centre = minus(toMean, this.#turned(fromMean));
  }
}
