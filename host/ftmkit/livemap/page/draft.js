// The site as it is being edited, its history, and what of it is not yet saved.

const MAX_UNDO = 200;

// `plan` is null, or has the `id` of its image, its `extent_m`, and whether it is `scaled`.
// An anchor's `at_m` is null until it is placed, and its `z_m` unless it has a height.
export const site = { plan: null, anchors: [], rooms: [] };

const history = [];
let saved = {};
let gesture = null;
let onChange = () => {};

export function start(initial, listener) {
  Object.assign(site, initial);
  [saved, onChange] = [parts(), listener];
  onChange();
}

// Consecutive edits with the same `key`, such as the steps of a drag, are undone as one.
export function edit(change, key = null) {
  if (!key || key !== gesture) history.push(structuredClone(site));
  history.splice(0, history.length - MAX_UNDO);
  gesture = key;
  change();
  onChange();
}

export const canUndo = () => history.length > 0;

export function undo() {
  Object.assign(site, history.pop());
  gesture = null;
  onChange();
}

export const placed = () =>
  site.anchors.filter(({ at_m }) => at_m).map(({ name, at_m, z_m }) => ({ name, at_m: z_m === null ? at_m : [...at_m, z_m] }));

// Only these are sent, so that a file that was not edited here is not rewritten.
export function unsaved() {
  return Object.fromEntries(Object.entries(parts()).filter(([name, part]) => JSON.stringify(part) !== JSON.stringify(saved[name])));
}

export function markSaved(sent) {
  Object.assign(saved, sent);
}

function parts() {
  return structuredClone({ plan: site.plan, anchors: placed(), rooms: site.rooms });
}
