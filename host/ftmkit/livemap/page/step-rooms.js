// The rooms' step: drawing outlines, and changing their names, floors and corners.

import { dragging, nearest, numberIn, onField, reveal, setField, toCentimetres } from "./controls.js";
import { byId, showList } from "./dom.js";
import { edit, site } from "./draft.js";
import { area, contains, edges, mean } from "./geometry.js";
import { circle, fill, line, stroke } from "./pen.js";
import { PAPER, ROOM } from "./theme.js";

const SNAP_PX = 8;
const CLOSE_PX = 14;

const allCorners = () => site.rooms.flatMap((room) => room.corners_m);

// Two points stand for a rectangle.
const outline = (points) => {
  const [a, b] = points;
  return points.length === 2 ? [a, [b[0], a[1]], b, [a[0], b[1]]] : points;
};

export class RoomsStep {
  chosen = -1; // a room's index
  sketch = null; // the corners so far of a new room

  constructor(page) {
    this.page = page;
    byId("rooms").onclick = ({ target }) => {
      this.#choose(Number(target.closest("button")?.value));
      byId("room").scrollIntoView({ block: "nearest" });
    };
    byId("draw-room").onclick = () => ((this.sketch = []), page.show());
    byId("drop-room").onclick = () => (this.cancel(), page.show());
    byId("finish-room").onclick = () => this.#finish();
    byId("remove-room").onclick = () => {
      const gone = this.chosen;
      this.chosen = -1;
      edit(() => site.rooms.splice(gone, 1));
    };
    onField("room-name", (text) => this.#set({ name: text.trim() }));
    onField("room-floor", (text) => this.#set({ floor_m: text.trim() ? numberIn(text) : null }));
    onField("room-corners", (text) => {
      this.#set({ corners_m: cornersIn(text) });
      if (!this.room.corners_m.every((corner) => page.view.sees(corner))) page.fit();
    });
  }

  get room() {
    return site.rooms[this.chosen];
  }

  show() {
    const { room, sketch } = this;
    reveal({ "draw-room": !sketch, "drop-room": sketch, "finish-room": sketch, room: room && !sketch });
    byId("finish-room").disabled = !this.#canFinish;
    showList("rooms", site.rooms.map(({ name, corners_m, floor_m }, n) => {
      const remark = `${area(corners_m).toFixed(1)} m²${floor_m ? `, floor at ${floor_m} m` : ""}`;
      return { value: n, title: name, remark, colour: ROOM, selected: n === this.chosen };
    }));
    if (room) {
      setField("room-name", room.name, this.chosen);
      setField("room-floor", room.floor_m, this.chosen);
      setField("room-corners", room.corners_m.map((corner) => corner.join(", ")).join("\n"), this.chosen);
    }
    if (!sketch) return room ? "Drag a corner to move it, or the middle of a wall to add one." : "";
    const hints = ["Click a corner of the room.", "Click the next corner, or the opposite one of a rectangle."];
    return hints[sketch.length] ?? (sketch.length === 2 && this.#canFinish ? "Finish for a rectangle, or click more corners." : "Click the next corner, or the first to finish.");
  }

  isAiming() {
    return Boolean(this.sketch);
  }

  click(pixel) {
    const { view, show } = this.page;
    const point = view.metres(pixel);
    if (!this.sketch) {
      const hits = site.rooms.filter((room) => contains(room.corners_m, point));
      return this.#choose(site.rooms.indexOf(hits[(hits.indexOf(this.room) + 1) % hits.length])); // storeys in turn
    }
    const again = nearest(view, pixel, this.sketch, (corner) => corner, CLOSE_PX);
    if (!again) this.sketch.push(this.#snapped(point, [...this.sketch, ...allCorners()]));
    else if (again === this.sketch[0] && this.#canFinish) this.#finish();
    show();
  }

  grab(pixel) {
    const { view } = this.page;
    const { room } = this;
    const held = nearest(view, pixel, this.#handles, undefined, 18);
    if (!held) return null;
    const before = room.corners_m;
    const others = allCorners().filter((corner) => corner !== held.at_m);
    return dragging(view, pixel, held.at_m, (to, key) => {
      const corner = this.#snapped(to, others);
      const corners_m = before.toSpliced(held.index, held.isNew ? 0 : 1, corner);
      // A corner that is dropped on its neighbour is removed.
      const distinct = edges(corners_m).filter(([a, b]) => `${a}` !== `${b}`).map(([a]) => a);
      if (distinct.length > 2) edit(() => (room.corners_m = distinct), key);
    });
  }

  unfinished() {
    return this.canUndo() && "A room is half drawn. Under Rooms, press Finish or Cancel.";
  }

  canUndo() {
    return this.sketch?.length > 0;
  }

  undo() {
    return this.sketch?.pop();
  }

  cancel() {
    this.sketch = null;
  }

  paint(pen) {
    const { view } = this.page;
    const pixels = (points) => points.map((point) => view.pixel(point));
    if (this.sketch) {
      line(pen, pixels(outline(this.sketch)));
      pen.closePath();
      fill(pen, `${ROOM}20`);
      stroke(pen, ROOM, 2, [6, 4]);
    }
    for (const { at_m, isNew } of this.sketch?.map((corner) => ({ at_m: corner })) ?? this.#handles) {
      circle(pen, view.pixel(at_m), isNew ? 3.5 : 6);
      fill(pen, isNew ? ROOM : PAPER);
      stroke(pen, isNew ? PAPER : ROOM, isNew ? 1 : 2);
    }
  }

  get #canFinish() {
    return this.sketch?.length > 1 && area(outline(this.sketch)) > 0.01;
  }

  get #handles() {
    if (this.sketch || !this.room) return [];
    return edges(this.room.corners_m).flatMap((wall, n) => [{ at_m: wall[0], index: n }, { at_m: mean(wall), index: n + 1, isNew: true }]);
  }

  // Each axis snaps to other corners, which makes walls straight and rooms meet.
  #snapped(point, others) {
    const { view } = this.page;
    return toCentimetres(point).map((value, axis) => {
      const away = (other) => Math.abs(other - value) * view.scale;
      return others.map((other) => other[axis]).filter((other) => away(other) < SNAP_PX).sort((a, b) => away(a) - away(b))[0] ?? value;
    });
  }

  #choose(index) {
    this.chosen = index;
    this.page.show();
  }

  #set(values) {
    edit(() => Object.assign(this.room, values));
  }

  #finish() {
    let number = site.rooms.length + 1;
    while (site.rooms.some(({ name }) => name === `room ${number}`)) number++;
    const room = { name: `room ${number}`, corners_m: outline(this.sketch), floor_m: this.room?.floor_m ?? null };
    [this.sketch, this.chosen] = [null, site.rooms.length];
    edit(() => site.rooms.push(room));
    setTimeout(() => byId("room-name").select()); // after the click's own focus
  }
}

function cornersIn(text) {
  const lines = text.split("\n").filter((each) => each.trim());
  const points = lines.map((each) => each.trim().split(/[\s;]*[,;\s]\s*/));
  const bad = points.findIndex((point) => point.length !== 2);
  if (bad >= 0) throw new Error(`"${lines[bad]}" is not a corner, such as 2.5, 4.`);
  if (points.length < 2) throw new Error("A room needs three corners, or two opposite ones of a rectangle.");
  return outline(points.map((point) => point.map((value) => numberIn(value))));
}
