// The words beside the map.

import { byId, byName, fillTable, say, showList } from "./dom.js";
import { duration } from "./tags.js";

const LISTED = 50;
const FLAGS = {
  ambiguous: "Ambiguous: too few anchors, anchors in a line, or two places that fit alike. The tag may be anywhere in the dashed outline.",
  ambiguous_height: "The height is ambiguous: it takes four anchors.",
  no_anchors: "No known anchor is heard, so there is no new position.",
};

export function showTags(tags, selected) {
  say("count", `${tags.length.toLocaleString("en")} ${tags.length === 1 ? "tag" : "tags"}`);
  const filter = byId("filter");
  filter.hidden = tags.length <= 8 && !filter.value;
  const wanted = filter.value.trim().toLowerCase();
  const found = tags.filter((tag) => `${tag.title} ${tag.remark} ${tag.est_room ?? ""}`.toLowerCase().includes(wanted));
  const listed = found.slice(0, LISTED).map((tag) => ({
    value: tag.name,
    title: tag.title,
    remark: tag.remark || roomOf(tag) || (tag.uncertainty_m ? `± ${metres(tag.uncertainty_m, 1)}` : ""),
    colour: tag.colour,
    selected: tag === selected,
  }));
  showList("tags", listed);
  say("hint", tags.length && !selected ? "Pick a tag for its ranges." : "");
  say("more", found.length > LISTED ? `and ${(found.length - LISTED).toLocaleString("en")} more` : "");
}

export function showSelected(tag) {
  byId("selected").hidden = !tag;
  if (!tag) return;
  say("name", tag.title);
  say("remark", tag.remark);
  say("flag", FLAGS[tag.flag] ?? tag.flag ?? "");
  const place = (...axes) => axes.filter((m) => m !== undefined).map((m) => m.toFixed(2)).join(", ");
  const speed_m_s = Math.hypot(tag.est_vx_m_s, tag.est_vy_m_s);
  const facts = [
    [tag.old ? "Last room" : "Room", roomOf(tag)],
    [tag.old ? "Last position" : "Position", tag.est_x_m !== undefined && `${place(tag.est_x_m, tag.est_y_m, tag.est_z_m)} m`],
    ["Last seen", tag.old && tag.position_age_s !== null && `${duration(tag.position_age_s)} ago`],
    ["Speed", !tag.old && speed_m_s >= 0 && `${speed_m_s.toFixed(1)} m/s`],
    ["90% within", metres(tag.uncertainty_m)],
    ["Off the truth by", metres(tag.error_m)],
    ["Anchors", tag.anchors?.toString()],
  ];
  fillTable("facts", facts.filter(([, value]) => value));

  const ranges = [...(tag.ranges ?? [])].sort((a, b) => byName(a.anchor, b.anchor));
  const truth = ranges.some((range) => range.true_m !== undefined);
  byId("ranging").hidden = !ranges.length;
  byId("true").hidden = !truth;
  const rows = ranges.map(({ anchor, note, range_m, true_m, rssi_dbm, old, age_s }) => {
    const remark = [note?.replaceAll("_", " "), old && `${duration(age_s)} ago`].filter(Boolean).join(", ");
    const rssi = rssi_dbm === undefined ? "" : `${rssi_dbm.toFixed(0)} dBm`;
    return [remark ? `${anchor} (${remark})` : anchor, metres(range_m), ...(truth ? [metres(true_m)] : []), rssi];
  });
  fillTable("ranges", rows).forEach((row, n) => row.classList.toggle("old", ranges[n].old));
}

const metres = (value, places = 2) => (value === undefined ? "" : `${value.toFixed(places)} m`);
const percent = (share) => `${Math.round(100 * share)}%`;
const roomOf = ({ est_room, room_confidence }) =>
  est_room && (room_confidence === undefined ? est_room : `${est_room} (${percent(room_confidence)})`);
