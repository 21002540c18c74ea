// What both pages draw on their canvas. The floor plan is an image beneath it.

import { INK, PAPER, ROOM, SOFT } from "./theme.js";

export const ROOM_FONT = "600 12px";

const GRID_PX = 45; // at least

// Clears the canvas, and calls `paint` with a pen between drawing the grid and the scale bar.
export function onGrid(canvas, view, paint) {
  const size = [view.width, view.height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, view.width, view.height);
  pen.lineJoin = "round";

  const step_m = stepOf(view);
  grid(pen, view, step_m);
  paint(pen);
  scaleBar(pen, view, step_m);
}

// The boxes of the grid's numbers and of the scale bar.
export function rulers(view) {
  const { width, height } = view;
  const scale = [0, height - 39, 80 + stepOf(view) * view.scale, height];
  return { left: [0, 0, 22, height], bottom: [0, height - 17, width, height], scale };
}

// Rooms on another storey than the selected one, or else the lowest, are only hinted at.
// It returns those that are drawn in full.
export function outlines(pen, view, rooms, selected) {
  const floorOf = (room) => room.floor_m ?? 0;
  const floor_m = selected ? floorOf(selected) : Math.min(...rooms.map(floorOf));
  for (const room of rooms) {
    line(pen, room.corners_m.map((corner) => view.pixel(corner)));
    pen.closePath();
    if (floorOf(room) !== floor_m) {
      stroke(pen, `${ROOM}60`, 1, [3, 4]);
      continue;
    }
    fill(pen, `${ROOM}${room === selected ? "30" : "10"}`);
    stroke(pen, ROOM, room === selected ? 2.5 : 1.5);
  }
  return rooms.filter((room) => floorOf(room) === floor_m);
}

export function anchor(pen, view, at_m, text, colour = INK) {
  const [x, y] = view.pixel(at_m);
  line(pen, [[x - 8, y], [x, y - 8], [x + 8, y], [x, y + 8], [x - 8, y]]);
  fill(pen, colour);
  stroke(pen, PAPER, 1.5);
  if (text) beside(pen, view, text, x, y, colour, "12px");
}

export function cross(pen, [x, y], colour) {
  pen.fillStyle = colour;
  pen.fillRect(x - 7, y - 1, 14, 2);
  pen.fillRect(x - 1, y - 7, 2, 14);
}

export const cut = (name) => (name.length > 24 ? `${name.slice(0, 11)}…${name.slice(-12)}` : name);

export function widthOf(pen, text, font) {
  pen.font = `${font} system-ui, sans-serif`;
  return pen.measureText(text).width;
}

function beside(pen, view, text, x, y, colour, font) {
  const width = widthOf(pen, text, font);
  label(pen, text, x + 17 + width > view.width ? x - 13 - width : x + 13, y + 4, colour, font);
}

export function label(pen, text, x, y, colour, font = "12px") {
  Object.assign(pen, { font: `${font} system-ui, sans-serif`, fillStyle: colour });
  Object.assign(pen, { strokeStyle: `${PAPER}d9`, lineWidth: 3 });
  pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
  return pen.measureText(text).width;
}

export function circle(pen, [x, y], radius) {
  pen.beginPath();
  pen.arc(x, y, Math.max(radius, 0), 0, 2 * Math.PI);
}

export function line(pen, points) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
}

export function fill(pen, colour) {
  pen.fillStyle = colour;
  pen.fill();
}

export function stroke(pen, colour, width, dashes) {
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  if (dashes) pen.setLineDash(dashes);
  pen.stroke();
  if (dashes) pen.setLineDash([]);
}

function stepOf(view) {
  const least_m = GRID_PX / view.scale;
  const decade_m = 10 ** Math.floor(Math.log10(least_m));
  return [1, 2, 5, 10].map((n) => n * decade_m).find((each) => each >= least_m);
}

function grid(pen, view, step_m) {
  const [left, top] = view.metres([0, 0]);
  const [right, bottom] = view.metres([view.width, view.height]);
  let labelled = 20; // up to this pixel
  for (const x_m of marks(left, right, step_m)) {
    const x = Math.round(view.pixel([x_m, 0])[0]);
    pen.fillStyle = `${INK}12`;
    pen.fillRect(x, 0, 1, view.height);
    if (x > labelled) labelled = x + label(pen, `${x_m}`, x + 4, view.height - 6, SOFT, "11px") + 8;
  }
  for (const y_m of marks(bottom, top, step_m)) {
    const y = Math.round(view.pixel([0, y_m])[1]);
    pen.fillStyle = `${INK}12`;
    pen.fillRect(0, y, view.width, 1);
    if (y > 14 && y < view.height - 20) label(pen, `${y_m}`, 5, y - 4, SOFT, "11px");
  }
}

function marks(from, to, step) {
  const first = Math.ceil(from / step);
  const length = Math.floor(to / step) - first + 1;
  return Array.from({ length }, (_, n) => +((first + n) * step).toFixed(2));
}

function scaleBar(pen, view, step_m) {
  const [x, y] = [36, view.height - 28];
  const end = x + step_m * view.scale;
  line(pen, [[x, y - 5], [x, y], [end, y], [end, y - 5]]);
  stroke(pen, INK, 2);
  label(pen, `${+step_m.toFixed(2)} m`, end + 6, y + 1, INK);
}

