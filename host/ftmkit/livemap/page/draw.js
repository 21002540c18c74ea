// The live map's canvas.

import { middle } from "./geometry.js";
import { Labels, PLACES } from "./labels.js";
import { ROOM_FONT, anchor, circle, cross, cut, fill, line, onGrid, outlines, rulers, stroke } from "./pen.js";
import { isOutOfSight } from "./pointers.js";
import { INK, PAPER, RANGE, ROOM, SOFT } from "./theme.js";

export const CROWD = 60; // tags in sight, above which only the selected one is drawn in full

const FEW = 12; // tags in sight, above which only the selected one has a strong trail and region
const ROOM_FOR_REMARK_PX = 130; // of the map's width for each tag, or else only the selected one has its remark
const LINE_PX = 19;
const TAG_FONT = "600 13px";

// `covers` are the boxes of what lies over the canvas.
export function draw(canvas, view, { anchors, rooms }, { tags, selected, selectedRoom, pointers, covers }) {
  onGrid(canvas, view, (pen) => {
    const outlined = outlines(pen, view, rooms, selectedRoom);
    for (const { circle_m, old } of selected?.ranges ?? []) {
      if (!circle_m || old) continue;
      circle(pen, view.pixel(circle_m), circle_m[2] * view.scale);
      stroke(pen, `${RANGE}80`, 1);
    }
    const seen = tags.filter((tag) => tag.at && view.sees(tag.at, tag.region?.long_m));
    const crowded = seen.length > CROWD;
    const others = seen.filter((tag) => tag !== selected);
    const full = [...(crowded ? [] : others), ...(selected?.at ? [selected] : [])];
    for (const tag of crowded ? others : []) if (tag.to) speck(pen, view, tag);
    for (const tag of full) if (tag.to) surroundings(pen, view, tag, seen.length > FEW && tag !== selected);
    const inSight = anchors.filter(({ at_m }) => view.sees(at_m));
    for (const { at_m } of inSight) anchor(pen, view, at_m);
    const dotted = full.filter((tag) => !isOutOfSight(tag, view, covers));
    for (const tag of dotted) dot(pen, view, tag, tag === selected);
    for (const pointer of pointers) arrow(pen, pointer);

    const named = { tags: dotted, pointers, anchors: inSight.length <= CROWD ? inSight : [], rooms: outlined };
    name(new Labels(pen, view, [...covers, ...Object.values(rulers(view))]), view, named, selected);
  });
}

// A tag with a room but no position has a line under the room's name.
export function pixelOf(view, tag) {
  const [x, y] = view.pixel(tag.at);
  return tag.line ? [x - LINE_PX, y + tag.line * LINE_PX] : [x, y];
}

function name(labels, view, { tags, pointers, anchors, rooms }, selected) {
  const marks = [...tags.map((tag) => ({ tag, pixel: pixelOf(view, tag) })), ...pointers];
  const roomy = Math.min(marks.length, 6) * ROOM_FOR_REMARK_PX <= view.width;
  const nameTag = ({ tag, pixel, more }) => {
    const title = more ? `${cut(tag.title)} +${more}` : cut(tag.title);
    const texts = tag.remark && !more && (roomy || tag === selected) ? [`${title} · ${tag.remark}`, title] : [title];
    const places = tag === selected || tags.length <= FEW ? PLACES.around : PLACES.beside;
    labels.add(`tag ${tag.name}`, texts, pixel, places, tag.old ? SOFT : tag.colour, TAG_FONT);
  };
  const isFirst = ({ tag }) => tag === selected;
  if (tags.length > FEW) marks.filter(isFirst).forEach(nameTag); // over other dots, if need be
  for (const { pixel } of marks) labels.avoid(pixel, 8);
  for (const { at_m } of anchors) labels.avoid(view.pixel(at_m), 7);
  if (tags.length <= FEW) marks.filter(isFirst).forEach(nameTag);
  marks.filter((mark) => !isFirst(mark)).forEach(nameTag);
  for (const { name, at_m } of anchors) labels.add(`anchor ${name}`, [cut(name)], view.pixel(at_m), PLACES.beside, INK, "12px");
  for (const { name, corners_m } of rooms) {
    const at = middle(corners_m);
    if (view.sees(at)) labels.add(`room ${name}`, [cut(name)], view.pixel(at), PLACES.upon, ROOM, ROOM_FONT);
  }
  labels.close();
}

function region(pen, view, { at, region: { long_m, short_m, angle } }) {
  pen.beginPath();
  pen.ellipse(...view.pixel(at), long_m * view.scale, short_m * view.scale, -angle, 0, 2 * Math.PI);
}

// Hairlines are what a browser with no GPU draws quickly by the thousand.
function speck(pen, view, tag) {
  const hair = 1 / devicePixelRatio;
  line(pen, [...tag.trail, tag.at].map((point) => view.pixel(point)));
  stroke(pen, `${tag.colour}70`, hair);
  if (tag.region && !tag.old) {
    region(pen, view, tag);
    stroke(pen, `${tag.colour}28`, hair);
  }
  circle(pen, view.pixel(tag.at), 3.5);
  if (tag.flag === "ambiguous") stroke(pen, tag.colour, 2);
  else fill(pen, tag.colour);
}

function surroundings(pen, view, tag, faint) {
  const { colour } = tag;
  const at = view.pixel(tag.at);
  const strength = faint ? 0.35 : 1;
  pen.globalAlpha = strength;
  if (tag.region) {
    region(pen, view, tag);
    if (!tag.old && !faint) fill(pen, `${colour}1f`);
    if (tag.flag === "ambiguous") stroke(pen, colour, 2, [7, 5]);
    else stroke(pen, `${colour}90`, 1);
  }
  // The trail's newest point is where the dot is still heading.
  const points = [...tag.trail.slice(0, tag.gliding ? -1 : undefined).map((p) => view.pixel(p)), at];
  for (let n = 1; n < points.length; n++) {
    pen.globalAlpha = strength * (0.08 + (0.72 * n) / points.length);
    line(pen, [points[n - 1], points[n]]);
    stroke(pen, colour, faint ? 1.5 : 2.5);
  }
  pen.globalAlpha = strength;
  if (tag.x_m !== undefined && tag.y_m !== undefined) {
    const truth = view.pixel([tag.x_m, tag.y_m]);
    line(pen, [at, truth]);
    stroke(pen, SOFT, 1, [2, 3]);
    cross(pen, truth, tag.old ? colour : INK);
  }
  pen.globalAlpha = 1;
}

function dot(pen, view, tag, selected) {
  const [x, y] = pixelOf(view, tag);
  const hollow = tag.lost || !tag.to;
  circle(pen, [x, y], selected ? 9 : 7);
  fill(pen, hollow ? PAPER : tag.colour);
  stroke(pen, hollow ? tag.colour : PAPER, 2.5);
  for (const side of tag.lost ? [-3, 3] : []) {
    line(pen, [[x - 3, y - side], [x + 3, y + side]]);
    stroke(pen, INK, 2);
  }
}

function arrow(pen, { tag, pixel: [x, y], angle }) {
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const outline = [[12, 0], [-8, 9], [-3, 0], [-8, -9], [12, 0]];
  line(pen, outline.map(([ahead, aside]) => [x + ahead * cos - aside * sin, y + ahead * sin + aside * cos]));
  stroke(pen, PAPER, 3);
  fill(pen, tag.colour);
}
