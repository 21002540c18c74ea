// The live map's canvas.

import { AMBER, INK, SOFT, anchor, beside, circle, cross, cut, fill, line, onGrid, outlines, stroke } from "./pen.js";

export const CROWD = 60; // tags in sight, above which only the selected one is drawn in full

const RANGE = "#0f8a80";
const LINE_PX = 19;

export function draw(canvas, view, { anchors, rooms }, tags, selected, selectedRoom) {
  onGrid(canvas, view, (pen) => {
    outlines(pen, view, rooms, selectedRoom);
    marks(pen, view, anchors, tags, selected);
  });
}

// A tag with a room but no position has a line under the room's name.
export function pixelOf(view, tag) {
  const [x, y] = view.pixel(tag.at);
  return tag.line ? [x - LINE_PX, y + tag.line * LINE_PX] : [x, y];
}

function marks(pen, view, anchors, tags, selected) {
  for (const { circle_m, old } of selected?.ranges ?? []) {
    if (!circle_m || old) continue;
    circle(pen, view.pixel(circle_m), circle_m[2] * view.scale);
    stroke(pen, `${RANGE}80`, 1);
  }
  const seen = tags.filter((tag) => tag.at && view.sees(tag.at, tag.uncertainty_m));
  const crowded = seen.length > CROWD;
  const others = seen.filter((tag) => tag !== selected);
  const full = [...(crowded ? [] : others), ...(selected?.at ? [selected] : [])];
  for (const tag of crowded ? others : []) if (tag.to) speck(pen, view, tag);
  for (const tag of full) if (tag.to) surroundings(pen, view, tag);
  const inSight = anchors.filter(({ at_m }) => view.sees(at_m));
  for (const { name, at_m } of inSight) anchor(pen, view, at_m, inSight.length <= CROWD && name);
  for (const tag of full) dot(pen, view, tag, tag === selected);
}

export const colourOf = (tag) => (tag.old ? "#8a919c" : tag.flag === "ambiguous" ? AMBER : tag.colour);

// Hairlines are what a browser with no GPU draws quickly by the thousand.
function speck(pen, view, tag) {
  const [x, y] = view.pixel(tag.at);
  const colour = colourOf(tag);
  const hair = 1 / devicePixelRatio;
  line(pen, [...tag.trail, tag.at].map((point) => view.pixel(point)));
  stroke(pen, `${colour}70`, hair);
  if (tag.uncertainty_m && !tag.old) {
    circle(pen, [x, y], tag.uncertainty_m * view.scale);
    stroke(pen, `${colour}28`, hair);
  }
  circle(pen, [x, y], 3.5);
  if (tag.flag === "ambiguous") stroke(pen, colour, 2);
  else fill(pen, colour);
}

function surroundings(pen, view, tag) {
  const colour = colourOf(tag);
  const at = view.pixel(tag.at);
  if (tag.uncertainty_m) {
    circle(pen, at, tag.uncertainty_m * view.scale);
    if (!tag.old) fill(pen, `${colour}1f`);
    if (tag.flag === "ambiguous") stroke(pen, colour, 2, [7, 5]);
    else stroke(pen, `${colour}90`, 1);
  }
  // The trail's newest point is where the dot is still heading.
  const points = [...tag.trail.slice(0, tag.gliding ? -1 : undefined).map((p) => view.pixel(p)), at];
  for (let n = 1; n < points.length; n++) {
    pen.globalAlpha = 0.08 + (0.72 * n) / points.length;
    line(pen, [points[n - 1], points[n]]);
    stroke(pen, colour, 2.5);
  }
  pen.globalAlpha = 1;
  if (tag.x_m === undefined || tag.y_m === undefined) return;
  const [x, y] = view.pixel([tag.x_m, tag.y_m]);
  line(pen, [at, [x, y]]);
  stroke(pen, SOFT, 1, [2, 3]);
  cross(pen, [x, y], tag.old ? colour : INK);
}

function dot(pen, view, tag, selected) {
  const [x, y] = pixelOf(view, tag);
  circle(pen, [x, y], selected ? 9 : 7);
  fill(pen, tag.to ? colourOf(tag) : "#fff");
  stroke(pen, tag.to ? "#fff" : colourOf(tag), 2.5);
  const text = tag.remark ? `${cut(tag.title)} · ${tag.remark}` : cut(tag.title);
  beside(pen, view, text, x, y, tag.old ? SOFT : colourOf(tag), "600 13px");
}
