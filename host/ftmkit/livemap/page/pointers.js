// Pointers at the map's edge, towards the tags that are out of sight.
// `covers` are the boxes of what lies over the canvas.

import { apart, minus, overlap, square } from "./geometry.js";
import { rulers } from "./pen.js";

const INSET_PX = 14;
const APART_PX = 26; // or else two tags share a pointer

export function isOutOfSight({ at }, view, covers) {
  return Boolean(at) && (!view.sees(at) || covers.some((box) => overlap(box, square(view.pixel(at), 0))));
}

// Each stands for a `tag`, and for `more` that lie the same way.
export function pointersTo(tags, selected, view, covers) {
  const centre = [view.width / 2, view.height / 2];
  const away = (tag) => (tag === selected ? 0 : apart(tag.at, view.centre));
  const { bottom, scale } = rulers(view);
  const pointers = [];
  for (const tag of tags.filter((each) => isOutOfSight(each, view, covers)).sort((a, b) => away(a) - away(b))) {
    const way = minus(view.pixel(tag.at), centre);
    const share = Math.min(1, ...way.map((pixels, axis) => (centre[axis] - INSET_PX) / Math.abs(pixels)));
    const pixel = way.map((pixels, axis) => centre[axis] + share * pixels);
    for (const box of [bottom, scale, ...covers]) {
      if (overlap(box, square(pixel, INSET_PX - 2))) pixel[1] = way[1] < 0 ? box[3] + INSET_PX : box[1] - INSET_PX;
    }
    const shared = pointers.find((other) => apart(other.pixel, pixel) < APART_PX);
    const [right, down] = minus(view.pixel(tag.at), pixel);
    if (shared) shared.more++;
    else pointers.push({ tag, pixel, angle: Math.atan2(down, right), more: 0 });
  }
  return pointers;
}
