// Asks the server for snapshots, and keeps the map, the panel and the notice up with them.

import { CROWD, draw } from "./draw.js";
import { byId, byName, duration, say, showSelected, showTags } from "./panel.js";
import { View, apart } from "./view.js";

const SILENT_S = 5;
const OLD_RANGE_S = 15;
const TIMEOUT_MS = 4000;
const GLIDE_MS = 250;
const REACH_PX = 24; // of a click
const COLOURS = ["#1769d1", "#c0267e", "#15803d", "#7c3aed", "#0e7490", "#4d5bb8"];
const FAULTS = {
  gone: "ftmkit does not answer. The map goes on when it is back.",
  refused: "ftmkit has restarted with a new address. Open the one that it printed.",
};

let setting = { anchors: [], extent_m: null };
let snapshot = { age_s: null, tags: [] };
let fault = null;
let tags = new Map();
let chosen = null; // a tag's name
let bounds = null; // what the view fits, until the user moves it
let arrived_ms = 0;
let frame = 0;

const view = new View(byId("map"), redraw, (pixel) => {
  const away = (tag) => apart(view.pixel(tag.at), pixel);
  const near = [...tags.values()].filter((tag) => tag.at && away(tag) < REACH_PX);
  choose(near.sort((a, b) => away(a) - away(b))[0]?.name ?? null);
});

byId("zoom-in").onclick = () => view.zoom(1.5);
byId("zoom-out").onclick = () => view.zoom(1 / 1.5);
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

// Whoever has the port while ftmkit is stopped learns only a path that no later run has.
async function rootOfRun() {
  const [secret, hmac] = [location.pathname.split("/")[1], { name: "HMAC", hash: "SHA-256" }];
  if (!isSecureContext) return ""; // beyond loopback, where the secret holds for one run
  const bytes = (text) => new TextEncoder().encode(text);
  const key = await crypto.subtle.importKey("raw", bytes(secret), hmac, false, ["sign"]);
  const signed = new Uint8Array(await crypto.subtle.sign(hmac, key, bytes(await ask("/run"))));
  return `/${Array.from(signed, (byte) => byte.toString(16).padStart(2, "0")).join("")}/`;
}

async function ask(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw new Error(response.statusText, { cause: response.status });
  return response.json();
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
  return ["Live", lost ? "Data arrive, but with no range to a known anchor." : ""];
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
    placePlan();
    draw(byId("map"), view, setting.anchors, [...tags.values()], tags.get(chosen));
  });
}

function placePlan() {
  if (!setting.extent_m) return;
  const [[left, bottom], [right, top]] = corners(setting.extent_m).map((at) => view.pixel(at));
  const box = { left, top, width: right - left, height: bottom - top };
  for (const side in box) byId("plan").style[side] = `${box[side]}px`;
}

function fixedPoints() {
  return [...corners(setting.extent_m), ...setting.anchors.map((anchor) => anchor.at_m)];
}

function tagPoints() {
  return [...tags.values()].map((tag) => tag.to).filter(Boolean);
}

function corners(box) {
  return box ? [box.slice(0, 2), box.slice(2)] : [];
}

function around(points) {
  if (!points.length) return null;
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}
