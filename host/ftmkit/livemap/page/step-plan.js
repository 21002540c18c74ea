// The floor plan's step: loading its image, scaling it, and setting its origin.

import { rootOfRun } from "./client.js";
import { dragging, guarded, nearest, numberIn, onField, request, reveal, rounded, setField, toCentimetres } from "./controls.js";
import { byId } from "./dom.js";
import { edit, placed, site } from "./draft.js";
import { apart, around, corners, minus, plus } from "./geometry.js";
import { cross, line, stroke } from "./pen.js";
import { BLUE } from "./theme.js";

const FIRST_WIDTH_M = 10;

// A plan with no extent gets one that shows it beneath the anchors.
export async function planFrom({ id, aspect, extent_m }) {
  const [left, bottom, right] = (around(placed().map(({ at_m }) => at_m)) ?? [0, 0, 0]).map(Math.round);
  const width_m = Math.max(right - left, FIRST_WIDTH_M);
  const guess = [left, bottom, left + width_m, bottom + width_m / aspect];
  return { id, src: `${await rootOfRun()}plan?id=${id}`, extent_m: extent_m ?? guess, scaled: Boolean(extent_m) };
}

export class PlanStep {
  tool = null; // "scale", "origin" or "loading"
  ends = []; // of the known length

  constructor(page) {
    this.page = page;
    byId("load").onclick = () => byId("file").click();
    byId("file").onchange = guarded(({ target }) => this.#load(target));
    for (const tool of ["scale", "origin"]) byId(tool).onclick = () => this.#take(this.tool === tool ? null : tool);
    byId("length-form").onsubmit = guarded(() => {
      this.#scale(numberIn(byId("length").value, true) / apart(...this.ends));
      byId("length").value = "";
    });
    onField("plan-width", (text) => this.#scale(numberIn(text, true) / this.#width_m));
    onField("plan-left", (text) => this.#shift([numberIn(text) - site.plan.extent_m[0], 0]));
    onField("plan-bottom", (text) => this.#shift([0, numberIn(text) - site.plan.extent_m[1]]));
  }

  // What was measured before there was a plan must not move with it.
  begin() {
    byId("attached").checked = site.plan?.scaled || !this.#isInUse;
    this.#take(site.plan && !site.plan.scaled ? "scale" : null);
  }

  show() {
    const { plan } = site;
    reveal({ "no-plan": !plan, extent: plan, scale: plan, origin: plan, attach: this.#isInUse });
    reveal({ "length-form": this.ends.length === 2 });
    byId("load").classList.toggle("primary", !plan);
    for (const tool of ["scale", "origin"]) byId(tool).setAttribute("aria-pressed", this.tool === tool);
    if (this.tool === "loading") return "Loading the image…";
    if (!plan) return "Load an image of the floor plan, or go on to Anchors.";
    setField("plan-width", plan.scaled ? rounded(this.#width_m) : "");
    setField("plan-left", rounded(plan.extent_m[0]));
    setField("plan-bottom", rounded(plan.extent_m[1]));
    if (this.tool === "origin") return "Click the point that is to be 0, 0.";
    if (this.tool !== "scale") return plan.scaled ? "" : "The plan has no scale yet.";
    return ["Click one end of a length that you know, such as a long wall.", "Click its other end.", "Enter the length."][this.ends.length];
  }

  isAiming() {
    return this.tool === "origin" || (this.tool === "scale" && this.ends.length < 2);
  }

  click(pixel) {
    const { view } = this.page;
    if (!this.isAiming() || !site.plan) return;
    if (this.tool === "origin") return this.#shift(minus([0, 0], view.metres(pixel)));
    if (!nearest(view, pixel, this.ends, (end) => end, 4)) this.ends.push(view.metres(pixel));
    this.page.show();
    if (this.ends.length === 2) setTimeout(() => byId("length").focus()); // after the click's own focus
  }

  grab(pixel) {
    const end = nearest(this.page.view, pixel, this.ends, (each) => each);
    return end && dragging(this.page.view, pixel, end, (to) => (Object.assign(end, to), this.page.show()));
  }

  canUndo() {
    return this.ends.length > 0;
  }

  undo() {
    return this.ends.pop();
  }

  cancel() {
    this.#take(null);
  }

  paint(pen) {
    const pixels = this.ends.map((end) => this.page.view.pixel(end));
    line(pen, pixels);
    stroke(pen, BLUE, 2, [6, 4]);
    for (const pixel of pixels) cross(pen, pixel, BLUE);
  }

  get #width_m() {
    return site.plan.extent_m[2] - site.plan.extent_m[0];
  }

  get #isInUse() {
    return placed().length + site.rooms.length > 0;
  }

  #take(tool) {
    [this.tool, this.ends] = [tool, []];
    this.page.show();
  }

  async #load(input) {
    const [file] = input.files;
    const limit = this.page.setting.max_plan_bytes;
    if (!file) return;
    this.#take("loading");
    try {
      if (file.size > limit) throw new Error(`${file.name} is over the limit of ${limit / 1e6} MB for a floor plan. Export it smaller.`);
      const plan = await planFrom(await request(`plan?${new URLSearchParams({ name: file.name })}`, file));
      // The same image again, as after a restart, keeps its scale.
      edit(() => (site.plan = plan.id === site.plan?.id ? { ...site.plan, src: plan.src } : plan));
    } finally {
      input.value = "";
      this.begin();
    }
    this.page.fit();
  }

  #scale(factor) {
    if (!(factor * this.#width_m < 1e7)) throw new Error("The two points are too close together. Drag them apart.");
    this.#move((point) => point.map((value) => value * factor), true);
  }

  #shift(by_m) {
    this.#move((point) => plus(point, by_m), site.plan.scaled);
  }

  #move(moved, scaled) {
    edit(() => {
      const extent_m = corners(site.plan.extent_m).flatMap(moved).map((edge) => rounded(edge, 4));
      Object.assign(site.plan, { extent_m, scaled });
      if (!byId("attached").checked) return;
      for (const anchor of site.anchors) anchor.at_m &&= toCentimetres(moved(anchor.at_m));
      for (const room of site.rooms) room.corners_m = room.corners_m.map(moved).map(toCentimetres);
    });
    this.#take(null);
    this.page.fit();
  }
}
