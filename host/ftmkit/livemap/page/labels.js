// Lays out a frame's labels so that none covers another, a mark or a control. Boxes are in pixels.

import { overlap, square } from "./geometry.js";
import { label, line, stroke, widthOf } from "./pen.js";

const HEIGHT_PX = 16;
const GAP_PX = 13;

// A place is a side (left, centred or right) and a number of rows down.
const BESIDE = [[1, 0], [-1, 0], [0, -1.2], [0, 1.2], [1, -1], [1, 1], [-1, -1], [-1, 1]];
export const PLACES = {
  beside: BESIDE,
  around: [...BESIDE, ...[-2, 2, -3, 3].flatMap((rows) => [[1, rows], [-1, rows]])],
  upon: [0, -1, 1, -2, 2].map((rows) => [0, rows]),
};

let former = new Map(); // each label's place in the last frame, which it keeps so as not to flicker

export class Labels {
  #placed = new Map();

  constructor(pen, view, taken) {
    Object.assign(this, { pen, view, taken: [...taken] });
  }

  avoid(pixel, reach_px) {
    this.taken.push(square(pixel, reach_px));
  }

  // Writes the first of `texts` that has room. Labels that are added earlier choose first.
  add(key, texts, [x, y], places, colour, font) {
    const held = places === PLACES.upon ? [] : places.filter((place) => place === former.get(key));
    for (const text of texts) {
      const width = widthOf(this.pen, text, font);
      const boxAt = ([side, rows]) => {
        const centred = Math.max(2, Math.min(x - width / 2, this.view.width - 2 - width));
        const left = side ? x + side * GAP_PX - (side < 0 ? width : 0) : centred;
        const top = y + (rows - 0.5) * HEIGHT_PX;
        return [left - 1, top, left + width + 1, top + HEIGHT_PX];
      };
      // It moves back from afar as soon as it can.
      const place = [...held.filter(isNear), ...places].find((each) => this.#isFree(boxAt(each)));
      if (!place) continue;
      const [side, rows] = place;
      const box = boxAt(place);
      if (side && !isNear(place)) {
        line(this.pen, [[x, y + Math.sign(rows) * 9], [x + side * (GAP_PX - 2), y + rows * HEIGHT_PX]]);
        stroke(this.pen, colour, 1);
      }
      label(this.pen, text, box[0] + 1, box[1] + 12, colour, font);
      this.taken.push(box);
      this.#placed.set(key, place);
      return;
    }
  }

  close() {
    former = this.#placed;
  }

  #isFree(box) {
    const inSight = box[0] >= 0 && box[1] >= 0 && box[2] <= this.view.width && box[3] <= this.view.height;
    return inSight && !this.taken.some((other) => overlap(box, other));
  }
}

const isNear = ([, rows]) => Math.abs(rows) < 2;
