// How well each anchor's recorded ranges agree with the places of all, in words and a colour.

import { request } from "./controls.js";
import { AMBER, GREEN, INK, RED } from "./theme.js";

const SETTLE_MS = 400; // after the last edit
const GOOD_M = 1; // of the median
const GOOD_SPREAD_M = 2.5;

let found = new Map();
let fault = "";
let wanted = "[]"; // the anchors as JSON
let answered = "[]";
let asking = false;
let timer = 0;

export function checkAgreement(anchors, onAnswer) {
  wanted = JSON.stringify(anchors);
  clearTimeout(timer);
  timer = setTimeout(async () => {
    if (asking) return;
    asking = true;
    while (answered !== wanted) {
      const asked = wanted;
      try {
        const answer = await request("agreement", { anchors: JSON.parse(asked) });
        [found, fault] = [new Map(answer.map((each) => [each.name, each])), ""];
      } catch (error) {
        [found, fault] = [new Map(), error.message];
      }
      answered = asked;
    }
    asking = false;
    onAnswer();
  }, SETTLE_MS);
}

export function agreementState() {
  if (answered !== wanted) return "Checking the ranges…";
  return fault || (found.size ? "" : "To check the ranges, place three anchors that a recorded walk hears.");
}

export function agreementOf(name) {
  if (!found.has(name)) return { colour: INK, brief: "", full: "" };
  const { sessions, residual_m, spread_m, mistake } = found.get(name);
  if (!sessions || residual_m === null) return { colour: INK, brief: "no ranges", full: "The data have no range to compare it with." };
  const size = `${Math.abs(residual_m).toFixed(1)} m too ${residual_m < 0 ? "short" : "long"}`;
  const spread = spread_m === null ? "" : `, and spread by ${spread_m.toFixed(1)} m`;
  const full = `Its ${sessions.toLocaleString("en")} ranges are typically ${size}${spread}.`;
  if (mistake) return { colour: RED, brief: mistake, full: `Likely mistake: ${mistake}. ${full}` };
  if (Math.abs(residual_m) > GOOD_M) return { colour: AMBER, brief: `ranges ${size}`, full };
  if (spread_m > GOOD_SPREAD_M) return { colour: AMBER, brief: `ranges spread by ${spread_m.toFixed(1)} m`, full };
  return { colour: GREEN, brief: `agrees, ${residual_m <= -0.05 ? "−" : "+"}${Math.abs(residual_m).toFixed(1)} m`, full };
}
