// What a snapshot's tags mean to a viewer: their state, its words and their colour.

import { AMBER, GREY, TAG_COLOURS } from "./theme.js";

export const SILENT_S = 5;

const OLD_RANGE_S = 15;
const SQUARED_90 = 4.605; // the squared Mahalanobis distance that holds 90% of a 2-D Gaussian

export function duration(age_s) {
  if (age_s < 120) return `${Math.floor(age_s)} s`;
  return age_s < 7200 ? `${Math.floor(age_s / 60)} min` : `${Math.floor(age_s / 3600)} h`;
}

// `since_s` is the snapshot's own age.
export function described(tag, since_s, offline) {
  const period_s = tag.period_s ?? 0;
  const age_s = tag.age_s + since_s;
  const position_age_s = tag.position_age_s === null ? null : tag.position_age_s + since_s;
  const silent = age_s >= SILENT_S + period_s;
  const lost = tag.flag === "no_anchors" && position_age_s !== null;
  const old = offline || silent || tag.flag === "no_anchors";
  const aged = (range) => {
    const age_s = range.age_s + since_s;
    return { ...range, age_s, old: offline || silent || age_s >= OLD_RANGE_S + period_s };
  };

  function remark() {
    if (offline) return `seen ${duration(position_age_s ?? age_s)} ago`;
    if (lost) return `lost for ${duration(position_age_s)}`;
    return silent ? `silent for ${duration(age_s)}` : (tag.flag?.replaceAll("_", " ") ?? "");
  }

  return {
    ...tag,
    title: tag.name || "tag",
    remark: remark(),
    colour: old ? GREY : tag.flag === "ambiguous" ? AMBER : TAG_COLOURS[tag.colour],
    to: tag.est_x_m === undefined ? null : [tag.est_x_m, tag.est_y_m],
    region: regionOf(tag),
    ranges: tag.ranges?.map(aged),
    position_age_s,
    silent,
    lost,
    old,
  };
}

// The 90% region as an ellipse: its half axes, and the angle of the longer from x towards y.
function regionOf({ var_x_m2, var_y_m2, cov_xy_m2, uncertainty_m }) {
  const mean_m2 = (var_x_m2 + var_y_m2) / 2;
  const excess_m2 = Math.hypot((var_x_m2 - var_y_m2) / 2, cov_xy_m2);
  if (!(mean_m2 + excess_m2 > 0)) return uncertainty_m > 0 ? { long_m: uncertainty_m, short_m: uncertainty_m, angle: 0 } : null;
  return {
    long_m: Math.sqrt(SQUARED_90 * (mean_m2 + excess_m2)),
    short_m: Math.sqrt(SQUARED_90 * Math.max(mean_m2 - excess_m2, 0)),
    angle: Math.atan2(2 * cov_xy_m2, var_x_m2 - var_y_m2) / 2,
  };
}
