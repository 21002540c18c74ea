// The state of the whole map: a word for the header, its tone, and a notice.

import { SILENT_S, duration } from "./tags.js";

const ORIGINS = { live: "Live", replay: "Replay", simulation: "Simulation" };
const FAULTS = {
  gone: "ftmkit does not answer. The map goes on when it is back.",
  refused: "ftmkit has restarted with a new address. Open the one that it printed.",
};

export function condition({ origin }, { age_s, ended }, tags, fault) {
  if (fault) return ["Offline", "bad", FAULTS[fault]];
  if (ended) return ["Ended", "calm", `The ${origin === "live" ? "run" : origin} has ended. This is its last moment.`];
  if (age_s === null) return ["Waiting", "unsure", "Waiting for the first data."];
  // A board that hears no anchor has no sessions to report, so a lost tag's silence is no stop.
  const stopped = age_s >= SILENT_S && tags.every((tag) => tag.silent);
  const allLost = tags.length && tags.every((tag) => tag.lost);
  if (stopped && !allLost) return ["Stopped", "unsure", `No data for ${duration(age_s)}.`];
  const unplaced = tags.every((tag) => tag.old);
  const notice = missing(tags) || (unplaced ? "Data arrive, but with no range to a known anchor." : listedOnly(tags));
  if (unplaced) return ["No position", "unsure", notice];
  return [ORIGINS[origin], origin === "live" ? "good" : "calm", notice];
}

function missing(tags) {
  const groups = { lost: tags.filter((tag) => tag.lost), silent: tags.filter((tag) => tag.silent && !tag.lost) };
  return Object.entries(groups)
    .filter(([, group]) => group.length)
    .map(([state, group]) => (group[1] ? `${group.length} tags are ${state}.` : `${group[0].title} has been ${group[0].remark}.`))
    .join(" ");
}

function listedOnly(tags) {
  const nowhere = tags.every((tag) => tag.est_room && !tag.to);
  return nowhere ? "The tags have rooms but no coordinates, so they are only in the list." : "";
}
