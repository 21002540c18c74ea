// What the steps of the set-up share: fields, requests, errors and picking a point.

import { ask, rootOfRun } from "./client.js";
import { byId, say } from "./dom.js";
import { apart } from "./geometry.js";
import { REACH_PX } from "./view.js";

const MAX_M = 1e7;

export const rounded = (value, places = 2) => +value.toFixed(places);
export const toCentimetres = (point) => point.map((value) => rounded(value));

export async function request(name, body) {
  try {
    const content = body instanceof Blob ? body : JSON.stringify(body);
    return await ask(`${await rootOfRun()}${name}`, body ? { method: "POST", body: content } : {});
  } catch (error) {
    if (error.cause) throw error;
    throw new Error("ftmkit does not answer. Start it again and retry: your changes stay in this page.");
  }
}

// Wraps an event handler, so that the page shows its error and drops the last one.
export const guarded = (handler) => async (event) => {
  if (event?.type === "submit") event.preventDefault();
  say("error", "");
  try {
    await handler(event);
  } catch (error) {
    say("error", error.message);
  }
};

// A phone's keyboard may have only a decimal comma.
export function numberIn(text, positive = false) {
  const value = text.trim() ? Number(text.replace(",", ".").replace("−", "-")) : NaN;
  if (Math.abs(value) < MAX_M && (!positive || value > 0)) return value;
  throw new Error(`"${text}" is not a number${positive ? " above zero" : ""}, such as 2.5.`);
}

export function onField(id, handler) {
  byId(id).onchange = guarded(({ target }) => {
    try {
      handler(target.value);
    } catch (error) {
      if (target.matches("input")) target.value = target.defaultValue; // which is what would be saved
      throw error;
    }
  });
}

// A field is written only when its value changes, so that a late answer takes no typing away.
export function setField(id, value, owner = "") {
  const [field, text] = [byId(id), `${value ?? ""}`];
  if (field.defaultValue === text && field.dataset.owner === `${owner}`) return;
  [field.value, field.defaultValue, field.dataset.owner] = [text, text, owner];
}

export function reveal(shown) {
  for (const id in shown) byId(id).hidden = !shown[id];
}

export function nearest(view, pixel, items, pointOf = (item) => item.at_m, reach_px = REACH_PX) {
  const away = (item) => apart(view.pixel(pointOf(item)), pixel);
  return items.filter((item) => pointOf(item) && away(item) < reach_px).sort((a, b) => away(a) - away(b))[0];
}

// Follows a drag from `pixel` with `point`, which so keeps its distance from the finger.
export function dragging(view, pixel, point, move) {
  const [x, y] = view.pixel(point);
  const key = Symbol("drag");
  return ([toX, toY]) => move(view.metres([x + toX - pixel[0], y + toY - pixel[1]]), key);
}
