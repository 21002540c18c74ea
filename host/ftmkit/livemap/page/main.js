// Asks the server for snapshots, and keeps the map, the panel and the notice up with them.

import { ask, rootOfRun } from "./client.js";
import { byId, byName, say } from "./dom.js";
import { CROWD, draw, pixelOf } from "./draw.js";
import { apart, around, corners, middle } from "./geometry.js";
import { duration, showSelected, showTags } from "./panel.js";
import { REACH_PX, View } from "./view.js";

const SILENT_S = 5;
const OLD_RANGE_S = 15;
const GLIDE_MS = 250;
const COLOURS = ["#1769d1", "#c0267e", "#15803d", "#7c3aed", "#0e7490", "#4d5bb8"];
const FAULTS = {
  gone: "ftmkit does not answer. The map goes on when it is back.",
  refused: "ftmkit has restarted with a new address. Open the one that it printed.",
};

let setting = { anchors: [], rooms: [], extent_m: null };
let snapshot = { age_s: null, tags: [] };
let fault = null;
let tags = new Map();
let chosen = null; // a tag's name
let bounds = null; // what the view fits, until the user moves it
let arrived_ms = 0;
let frame = 0;

const view = new View(byId("map"), redraw, (pixel) => {
  const away = (tag) => apart(pixelOf(view, tag), pixel);
  const near = [...tags.values()].filter((tag) => tag.at && away(tag) < REACH_PX);
  choose(near.sort((a, b) => away(a) - away(b))[0]?.name ?? null);
});

byId("fit").onclick = () => {
  [bounds, view.moved] = [around([...fixedPoints(), ...tagPoints()]), false];
  redraw();
};
byId("filter").oninput = show;
byId("tags").onclick = ({ target }) => {
  const tag = tags.get(target.closest("button")?.value);
  if (tag?.at && !view.sees(tag.at)) view.bring(tag.at);
  if (tag) choose(tag.name);
};
poll();

async function poll() {
  try {
    const root = await rootOfRun();
    const latest = await ask(`${root}snapshot?${new URLSearchParams(chosen === null ? {} : { tag: chosen })}`);
    if (latest.run !== snapshot.run) start(await ask(`${root}setting`), `${root}plan?${latest.run}`);
    [snapshot, fault] = [latest, null];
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

function update() {
  const before = tags;
  snapshot.tags.sort((a, b) => byName(a.name, b.name));
  tags = new Map(snapshot.tags.map((tag) => [tag.name, described(tag, before.get(tag.name))]));
  gatherInRooms();
  if (tags.size === 1 && !tags.has(chosen)) [chosen] = tags.keys();
  if (!setting.extent_m) bounds = around([...corners(bounds), ...tagPoints()]);
  arrived_ms = performance.now();
  show();
}

function described(tag, before) {
  const period_s = tag.period_s ?? 0;
  const silent = tag.age_s >= SILENT_S + period_s;
  const to = tag.est_x_m === undefined ? null : [tag.est_x_m, tag.est_y_m];
  const hash = [...tag.name].reduce((sum, letter) => sum + letter.codePointAt(0), 0);
  const stale = ({ age_s }) => Boolean(fault) || silent || age_s >= OLD_RANGE_S + period_s;
  return {
    ...tag,
    title: tag.name || "tag",
    remark: silent ? `silent for ${duration(tag.age_s)}` : (tag.flag?.replaceAll("_", " ") ?? ""),
    colour: COLOURS[snapshot.tags.length > 1 ? hash % COLOURS.length : 0],
    old: Boolean(fault) || silent || tag.flag === "no_anchors",
    ranges: tag.ranges?.map((range) => ({ ...range, old: stale(range) })),
    silent,
    from: (snapshot.tags.length <= CROWD && before?.at) || to,
    at: to,
    to,
  };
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

function choose(name) {
  chosen = name;
  show();
}

function show() {
  const [status, notice] = condition();
  document.body.className = status.toLowerCase();
  say("status", status);
  say("notice", notice);
  showTags([...tags.values()], tags.get(chosen));
  showSelected(tags.get(chosen));
  redraw();
}

function condition() {
  if (fault) return ["Offline", FAULTS[fault]];
  if (snapshot.age_s === null) return ["Waiting", "Waiting for the first data."];
  const silent = [...tags.values()].filter((tag) => tag.silent);
  if (snapshot.age_s >= SILENT_S && silent.length === tags.size) {
    return ["Stopped", `No data for ${duration(snapshot.age_s)}.`];
  }
  if (silent.length > 1) return ["Live", `${silent.length} tags are silent.`];
  if (silent.length) return ["Live", `${silent[0].title} has been ${silent[0].remark}.`];
  const lost = [...tags.values()].every((tag) => tag.flag === "no_anchors");
  if (lost) return ["Live", "Data arrive, but with no range to a known anchor."];
  const nowhere = [...tags.values()].every((tag) => tag.est_room && !tag.to);
  return ["Live", nowhere ? "The tags have rooms but no coordinates, so they are only in the list." : ""];
}

function redraw() {
  frame ||= requestAnimationFrame(() => {
    frame = 0;
    if (!view.moved) view.fit(bounds ?? [0, 0, 10, 10]);
    const left = Math.max(0, 1 - (performance.now() - arrived_ms) / GLIDE_MS);
    for (const tag of tags.values()) {
      if (!tag.to) continue;
      tag.at = tag.to.map((to, axis) => to + left * (tag.from[axis] - to));
      tag.gliding = apart(tag.at, tag.to) * view.scale > 0.5;
      if (tag.gliding) redraw();
    }
    view.lay(byId("plan"), setting.extent_m);
    draw(byId("map"), view, setting, [...tags.values()], tags.get(chosen), roomOf(tags.get(chosen)));
  });
}

function fixedPoints() {
  const { extent_m, anchors, rooms } = setting;
  return [...corners(extent_m), ...anchors.map(({ at_m }) => at_m), ...rooms.flatMap((room) => room.corners_m)];
}

function tagPoints() {
  return [...tags.values()].map((tag) => tag.to).filter(Boolean);
}
