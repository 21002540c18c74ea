// Asks the server for snapshots, and keeps the map, the panel and the notice up with them.

import { ask, rootOfRun } from "./client.js";
import { condition } from "./condition.js";
import { byId, byName, say } from "./dom.js";
import { CROWD, draw, pixelOf } from "./draw.js";
import { apart, around, corners, middle } from "./geometry.js";
import { showSelected, showTags } from "./panel.js";
import { isOutOfSight, pointersTo } from "./pointers.js";
import { described } from "./tags.js";
import { darkness } from "./theme.js";
import { REACH_PX, View } from "./view.js";

const GLIDE_MS = 250;
const TICK_MS = 1000;
const DOUBLE_CLICK_MS = 500;

let setting = { anchors: [], rooms: [], extent_m: null };
let snapshot = { age_s: null, tags: [] };
let snapshot_ms = 0; // by the calendar, which goes on while a phone sleeps
let fault = null;
let tags = new Map();
let pointers = [];
let chosen = null; // a tag's name
let bounds = null; // what the view fits, until the user moves it
let updated_ms = 0;
let followed = null; // where and when a pointer was last clicked
let tick = 0;
let frame = 0;

const view = new View(byId("map"), redraw, click);

byId("fit").onclick = () => {
  [bounds, view.moved] = [around([...fixedPoints(), ...tagPoints()]), false];
  redraw();
};
byId("filter").oninput = show;
byId("tags").onclick = ({ target }) => {
  const tag = tags.get(target.closest("button")?.value);
  if (tag) choose(tag);
};
darkness.addEventListener("change", update);
poll();

async function poll() {
  try {
    const root = await rootOfRun();
    const latest = await ask(`${root}snapshot?${new URLSearchParams(chosen === null ? {} : { tag: chosen })}`);
    if (latest.run !== snapshot.run) start(await ask(`${root}setting`), `${root}plan?${latest.run}`);
    latest.tags.sort((a, b) => byName(a.name, b.name));
    [snapshot, snapshot_ms, fault] = [latest, Date.now(), null];
  } catch (error) {
    fault = error.cause === 403 ? "refused" : "gone";
  }
  setTimeout(poll, fault ? 1000 : Math.min(200 + snapshot.tags.length / 2, 3000));
  update();
}

function start(newSetting, planPath) {
  setting = newSetting;
  bounds = around(fixedPoints());
  say("note", setting.note);
  byId("plan").hidden = !setting.extent_m;
  if (setting.extent_m) byId("plan").src = planPath;
}

// It also runs by itself, so that ages go on while a request hangs.
function update() {
  clearTimeout(tick);
  tick = setTimeout(update, TICK_MS);
  const since_s = snapshot.ended && !fault ? 0 : Math.max(0, Date.now() - snapshot_ms) / 1000;
  const before = tags;
  tags = new Map(snapshot.tags.map((tag) => [tag.name, described(tag, since_s, Boolean(fault))]));
  for (const tag of tags.values()) {
    [tag.from, tag.at] = [(tags.size <= CROWD && before.get(tag.name)?.at) || tag.to, tag.to];
  }
  gatherInRooms();
  if (tags.size === 1 && !tags.has(chosen)) [chosen] = tags.keys();
  if (!setting.extent_m) bounds = around([...corners(bounds), ...tagPoints()]);
  updated_ms = performance.now();
  show();
}

// A tag that knows only its room is shown in the middle of that, below any others.
function gatherInRooms() {
  const counts = new Map();
  for (const tag of tags.values()) {
    const room = !tag.to && roomOf(tag);
    if (!room) continue;
    counts.set(room, (counts.get(room) ?? 0) + 1);
    Object.assign(tag, { at: middle(room.corners_m), line: counts.get(room) });
  }
}

function roomOf(tag) {
  return setting.rooms.find((room) => room.name === tag?.est_room);
}

function click(pixel) {
  const away = (mark) => apart(mark.pixel, pixel);
  // A pointer is gone after the first click of two, and the second would pick what lies there now.
  if (followed && away(followed) < REACH_PX && performance.now() - followed.at_ms < DOUBLE_CLICK_MS) return;
  const dots = [...tags.values()].filter(({ at }) => at && view.sees(at)).map((tag) => ({ tag, pixel: pixelOf(view, tag) }));
  const [mark] = [...pointers, ...dots].filter((each) => away(each) < REACH_PX).sort((a, b) => away(a) - away(b));
  if (pointers.includes(mark)) followed = { pixel, at_ms: performance.now() };
  choose(mark?.tag);
}

function choose(tag) {
  if (tag && isOutOfSight(tag, view, coversOfMap())) view.bring(tag.at);
  chosen = tag?.name ?? null;
  byId("details").scrollTo(0, 0);
  show();
}

function show() {
  const [status, tone, notice] = condition(setting, snapshot, [...tags.values()], fault);
  document.body.className = tone;
  say("status", status);
  say("notice", notice);
  showTags([...tags.values()], tags.get(chosen));
  showSelected(tags.get(chosen));
  redraw();
}

function redraw() {
  frame ||= requestAnimationFrame(() => {
    frame = 0;
    if (!view.moved) view.fit(bounds ?? [0, 0, 10, 10]);
    const [all, selected, covers] = [[...tags.values()], tags.get(chosen), coversOfMap()];
    const left = Math.max(0, 1 - (performance.now() - updated_ms) / GLIDE_MS);
    for (const tag of all) {
      if (!tag.to) continue;
      tag.at = tag.to.map((to, axis) => to + left * (tag.from[axis] - to));
      tag.gliding = apart(tag.at, tag.to) * view.scale > 0.5;
      if (tag.gliding) redraw();
    }
    pointers = pointersTo(all, selected, view, covers);
    view.lay(byId("plan"), setting.extent_m);
    draw(byId("map"), view, setting, { tags: all, selected, selectedRoom: roomOf(selected), pointers, covers });
  });
}

function coversOfMap() {
  return [...document.querySelectorAll("#notice:not([hidden]), nav")].map(
    ({ offsetLeft: x, offsetTop: y, offsetWidth, offsetHeight }) => [x, y, x + offsetWidth, y + offsetHeight],
  );
}

function fixedPoints() {
  const { extent_m, anchors, rooms } = setting;
  return [...corners(extent_m), ...anchors.map(({ at_m }) => at_m), ...rooms.flatMap((room) => room.corners_m)];
}

function tagPoints() {
  return [...tags.values()].map((tag) => tag.to).filter(Boolean);
}
