// The anchors' step: placing them one by one, or all at once from a self-survey.

import { agreementOf, agreementState } from "./agreement.js";
import { dragging, guarded, nearest, numberIn, onField, request, reveal, rounded, setField, toCentimetres } from "./controls.js";
import { byId, say, showList } from "./dom.js";
import { edit, placed, site } from "./draft.js";
import { Overlay } from "./overlay.js";
import { anchor, circle, cut, stroke } from "./pen.js";
import { AMBER, BLUE } from "./theme.js";

const DEGREE = Math.PI / 180;
const SIZE_TOLERANCE = 0.25;

const named = (name) => site.anchors.find((each) => each.name === name);

export class AnchorsStep {
  chosen = null; // an anchor's name
  overlay = null;
  advice = []; // on the anchors that the self-survey is unsure of
  surveying = false;

  constructor(page) {
    this.page = page;
    byId("anchors").onclick = ({ target }) => {
      this.#choose(target.closest("button")?.value);
      byId("anchor").scrollIntoView({ block: "nearest" });
    };
    byId("add-anchor").onsubmit = guarded(() => this.#add(byId("new-anchor")));
    byId("remove-anchor").onclick = () => edit(() => site.anchors.splice(site.anchors.indexOf(this.#anchor), 1));
    ["x", "y"].forEach((axis, n) => {
      onField(`anchor-${axis}`, (text) => this.#set({ at_m: (this.#anchor.at_m ?? [0, 0]).with(n, numberIn(text)) }));
      onField(`overlay-${axis}`, (text) => this.#adjust({ centre: this.overlay.centre.with(n, numberIn(text)) }));
    });
    onField("anchor-z", (text) => this.#set({ z_m: text.trim() ? numberIn(text) : null }));
    onField("overlay-angle", (text) => this.#adjust({ angle: numberIn(text) * DEGREE }));
    onField("overlay-size", (text) => this.#adjust({ size: numberIn(text, true) / 100 }));
    byId("survey").onclick = guarded(() => this.#survey());
    byId("mirror").onclick = () => (this.overlay.mirror(), page.show());
    byId("drop-overlay").onclick = () => (this.cancel(), page.show());
    byId("use-overlay").onclick = () => this.#useOverlay();
  }

  show() {
    reveal({ "anchor-editor": !this.overlay, overlay: this.overlay });
    return this.overlay ? this.#showOverlay() : this.#showAnchors();
  }

  isAiming() {
    return !this.overlay && this.#anchor?.at_m === null;
  }

  click(pixel) {
    const { view } = this.page;
    if (this.overlay) return;
    if (!this.isAiming()) return this.#choose(nearest(view, pixel, site.anchors)?.name);
    const aimed = this.#anchor;
    this.chosen = site.anchors.some((each) => !each.at_m && each !== aimed) ? null : aimed.name;
    edit(() => (aimed.at_m = toCentimetres(view.metres(pixel))));
  }

  grab(pixel) {
    const { view, show } = this.page;
    const held = nearest(view, pixel, this.overlay?.anchors ?? site.anchors);
    if (!held) return null;
    if (this.overlay) return dragging(view, pixel, held.at_m, (to) => (this.overlay?.pin(held.name, to), show()));
    return dragging(view, pixel, held.at_m, (to, key) => {
      this.chosen = held.name;
      edit(() => (held.at_m = toCentimetres(to)), key);
    });
  }

  unfinished() {
    return this.overlay && "The self-survey is not yet used. Under Anchors, press Use positions or Cancel.";
  }

  undo() {
    const { overlay } = this;
    this.cancel();
    return overlay;
  }

  canUndo() {
    return Boolean(this.overlay);
  }

  cancel() {
    this.overlay = null;
  }

  overlaid() {
    return this.overlay?.anchors.map(({ at_m }) => at_m) ?? [];
  }

  paint(pen) {
    const { view } = this.page;
    const ring = (at_m) => (circle(pen, view.pixel(at_m), 12), stroke(pen, BLUE, 2));
    if (!this.overlay) return void (this.#anchor?.at_m && ring(this.#anchor.at_m));
    for (const { name, at_m, uncertainty_m, unsure } of this.overlay.anchors) {
      circle(pen, view.pixel(at_m), uncertainty_m * this.overlay.size * view.scale);
      stroke(pen, unsure ? AMBER : BLUE, 1, [4, 3]);
      if (this.overlay.pins.has(name)) ring(at_m);
      anchor(pen, view, at_m, cut(name), unsure ? AMBER : BLUE);
    }
  }

  // The chosen one, or else the next to be placed.
  get #anchor() {
    return named(this.chosen) ?? site.anchors.find(({ at_m }) => !at_m);
  }

  #showAnchors() {
    const [shown, { sessions }] = [this.#anchor, this.page.setting];
    showList("anchors", site.anchors.map(({ name, at_m }) => {
      const { colour, brief } = at_m ? agreementOf(name) : { colour: "var(--edge)", brief: "not placed" };
      return { value: name, title: name, remark: brief, colour, selected: name === shown?.name };
    }));
    say("checking", sessions ? agreementState() : "Start ftmkit with a recorded walk, and it checks each anchor against its ranges, or finds them all.");
    reveal({ anchor: shown, "survey-row": sessions });
    byId("survey").disabled = this.surveying;
    if (shown) {
      say("anchor-name", shown.name);
      say("agreement", shown.at_m ? agreementOf(shown.name).full : "");
      const values = { x: shown.at_m?.[0], y: shown.at_m?.[1], z: shown.z_m };
      for (const axis in values) setField(`anchor-${axis}`, values[axis], shown.name);
    }
    if (this.surveying) return "Surveying. This takes a few seconds…";
    if (!site.anchors.length) return "Add each anchor by its name.";
    return this.isAiming() ? `Click where ${cut(shown.name)} is.` : "Drag an anchor to move it.";
  }

  #showOverlay() {
    const { centre, angle, size, pins } = this.overlay;
    const values = { x: rounded(centre[0]), y: rounded(centre[1]), angle: rounded(angle / DEGREE, 1), size: rounded(100 * size, 1) };
    for (const name in values) setField(`overlay-${name}`, values[name]);
    const doubts = [
      ...this.advice,
      Math.abs(size - 1) > SIZE_TOLERANCE && "The size is far from what the ranges say. Check the plan's scale and the two anchors, unless the ranges are uncalibrated.",
    ];
    say("overlay-doubts", doubts.filter(Boolean).join("\n"));
    return ["Drag a blue anchor to its true place.", "Drag a second one, far from the first.", "If the others are on the wrong side, press Mirror."][pins.size];
  }

  #choose(name) {
    this.chosen = name;
    this.page.show();
  }

  #set(values) {
    const shown = this.#anchor;
    this.chosen = shown.name;
    edit(() => Object.assign(shown, values));
    if (shown.at_m && !this.page.view.sees(shown.at_m)) this.page.fit();
  }

  #adjust(values) {
    this.overlay.set(values);
    this.page.show();
  }

  #add(field) {
    const name = field.value.trim();
    if (!name) throw new Error("Give the anchor's name, as it was flashed, or its MAC.");
    if (site.anchors.some((each) => each.name.toLowerCase() === name.toLowerCase())) throw new Error(`${name} is listed already.`);
    [this.chosen, field.value] = [name, ""];
    edit(() => site.anchors.push({ name, at_m: null, z_m: null }));
  }

  async #survey() {
    const { view, show, fit } = this.page;
    this.surveying = true;
    show();
    try {
      const { anchors, advice } = await request("survey", { names: site.anchors.map(({ name }) => name) });
      this.overlay = new Overlay(anchors, view.centre, placed());
      this.advice = advice;
    } finally {
      this.surveying = false;
      fit();
    }
  }

  #useOverlay() {
    const { anchors } = this.overlay;
    [this.overlay, this.chosen] = [null, null];
    edit(() => {
      for (const { name, at_m } of anchors) {
        if (!named(name)) site.anchors.push({ name, at_m: null, z_m: null });
        named(name).at_m = toCentimetres(at_m);
      }
    });
  }
}
