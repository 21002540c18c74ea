// The set-up page: its steps, its canvas, undo and save.
//
// A step's `show` writes its panel and gives a hint. Its `click`, `grab` and `paint` serve the
// canvas. Its `undo`, `cancel` and `unfinished` concern work that is not yet part of the site.

import { agreementOf, checkAgreement } from "./agreement.js";
import { guarded, request, reveal } from "./controls.js";
import { byId, say } from "./dom.js";
import { canUndo, markSaved, placed, site, start, undo, unsaved } from "./draft.js";
import { around, corners, middle } from "./geometry.js";
import { ROOM_FONT, anchor, cross, cut, label, onGrid, outlines, widthOf } from "./pen.js";
import { AnchorsStep } from "./step-anchors.js";
import { PlanStep, planFrom } from "./step-plan.js";
import { RoomsStep } from "./step-rooms.js";
import { INK, ROOM, darkness } from "./theme.js";
import { View } from "./view.js";

const canvas = byId("map");
const panel = document.querySelector("aside");
const view = new View(canvas, redraw, click, (pixel) => step.grab(pixel));
const page = { view, show, fit, setting: {} };
const steps = { plan: new PlanStep(page), anchors: new AnchorsStep(page), rooms: new RoomsStep(page) };

let step = steps.plan;
let bounds = null; // what the view fits, until the user moves it
let outcome = null; // of the last save
let saving = false;
let frame = 0;

const unfinished = () => steps.anchors.unfinished() || steps.rooms.unfinished();
const isUnsaved = () => Object.keys(unsaved()).length > 0 || Boolean(unfinished());

byId("fit").onclick = fit;
byId("undo").onclick = guarded(takeBack);
byId("save").onclick = guarded(save);
byId("steps").onclick = guarded(({ target }) => {
  [step, outcome] = [steps[target.value] ?? step, null];
  panel.scrollTo(0, 0);
  show();
});
canvas.onfocus = canvas.onblur = redraw;
darkness.addEventListener("change", show);
// A tap takes the focus late or never, and a field hands in its text only on losing that.
addEventListener("pointerdown", ({ target }) => target.closest("canvas, button") && document.activeElement.blur(), true);
onbeforeunload = (event) => void (isUnsaved() && event.preventDefault());
onkeydown = (event) => {
  const command = (event.ctrlKey || event.metaKey) && event.key;
  if (event.key === "Escape") step.cancel();
  else if (command === "z" && !event.target.matches("input, textarea")) byId("undo").click();
  else if (command === "s") {
    event.preventDefault();
    event.target.blur(); // which hands in a field's text
    byId("save").click();
  } else return;
  show();
};
guarded(load)();

async function load() {
  const { plan, anchors, rooms } = (page.setting = await request("setting"));
  const listed = anchors.map(({ name, at_m }) => ({ name, at_m: at_m?.slice(0, 2) ?? null, z_m: at_m?.[2] ?? null }));
  if (plan?.extent_m) step = steps.anchors;
  Object.assign(site, { anchors: listed, rooms });
  start({ plan: plan && (await planFrom(plan)) }, changed);
  steps.plan.begin();
  fit();
}

function click(pixel) {
  if (step.isAiming()) say("error", "");
  step.click(pixel);
}

function changed() {
  outcome = null;
  say("error", "");
  if (page.setting.sessions) checkAgreement(placed(), show);
  show();
}

function takeBack() {
  const extent = () => JSON.stringify(site.plan?.extent_m);
  const before = extent();
  if (!step.undo() && canUndo()) undo();
  if (extent() !== before) fit();
  show();
}

async function save() {
  const changes = unsaved();
  if (unfinished()) throw new Error(unfinished());
  if (site.plan && !site.plan.scaled && isUnsaved()) {
    throw new Error("The floor plan has no scale yet. Give it one under Plan, with Scale or Width.");
  }
  saving = true;
  show();
  try {
    outcome = await request("save", changes);
    markSaved(changes);
    const missing = site.anchors.filter(({ at_m }) => !at_m).map(({ name }) => name);
    if (missing.length) outcome.summary += ` Not placed, and so left out: ${missing.join(", ")}.`;
    panel.scrollTo(0, 0);
  } finally {
    saving = false;
    show();
  }
}

function fit() {
  const points = [...site.anchors.map(({ at_m }) => at_m), ...site.rooms.flatMap((room) => room.corners_m)];
  bounds = around([...corners(site.plan?.extent_m), ...points.filter(Boolean), ...steps.anchors.overlaid()]);
  view.moved = false;
  show();
}

function show() {
  for (const button of byId("steps").children) {
    button.setAttribute("aria-pressed", steps[button.value] === step);
    byId(`${button.value}-step`).hidden = steps[button.value] !== step;
  }
  document.body.classList.toggle("unsaved", isUnsaved());
  say("status", saving ? "Saving" : isUnsaved() ? "Unsaved" : outcome ? "Saved" : "No changes");
  say("notice", step.show());
  say("summary", outcome?.summary ?? "");
  say("command", outcome?.command ?? "");
  reveal({ saved: outcome, next: outcome?.command, plan: site.plan });
  byId("undo").disabled = !canUndo() && !step.canUndo();
  byId("save").disabled = saving;
  canvas.classList.toggle("aiming", step.isAiming());
  if (site.plan && byId("plan").getAttribute("src") !== site.plan.src) byId("plan").src = site.plan.src;
  redraw();
}

function redraw() {
  frame ||= requestAnimationFrame(() => {
    frame = 0;
    if (!view.moved) view.fit(bounds ?? [0, 0, 10, 10]);
    view.lay(byId("plan"), site.plan?.extent_m);
    onGrid(canvas, view, (pen) => {
      for (const { name, corners_m } of outlines(pen, view, site.rooms, step === steps.rooms ? steps.rooms.room : null)) {
        const [x, y] = view.pixel(middle(corners_m));
        label(pen, cut(name), x - widthOf(pen, cut(name), ROOM_FONT) / 2, y, ROOM, ROOM_FONT);
      }
      for (const { name, at_m } of site.anchors) {
        if (at_m && view.sees(at_m)) anchor(pen, view, at_m, cut(name), agreementOf(name).colour);
      }
      step.paint(pen);
      if (canvas.matches(":focus-visible")) cross(pen, [view.width / 2, view.height / 2], INK);
    });
  });
}
