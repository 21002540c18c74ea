// The canvas's colours, which follow the system's light or dark setting. map.css has the rest.

export const darkness = matchMedia("(prefers-color-scheme: dark)");

export let PAPER, INK, SOFT, GREY, AMBER, BLUE, GREEN, RED, ROOM, RANGE;
export let TAG_COLOURS; // as many as scene.py hands out, and none like GREY or AMBER

function follow() {
  const pick = (light, dark) => (darkness.matches ? dark : light);
  PAPER = pick("#ffffff", "#14171c");
  INK = pick("#1c2026", "#e8eaee");
  SOFT = pick("#626a76", "#a0a8b4");
  GREY = pick("#8a919c", "#7d8590");
  AMBER = pick("#b45309", "#f5a032");
  BLUE = pick("#1769d1", "#5aa2ff");
  GREEN = pick("#15803d", "#3fc463");
  RED = pick("#b42318", "#ff6257");
  ROOM = pick("#6d4fc2", "#9d8ad8");
  RANGE = pick("#0f8a80", "#3cc4b8");
  TAG_COLOURS = pick(
    ["#1769d1", "#c0267e", "#15803d", "#8b2fe8", "#5c3317", "#007c91", "#db1f1f", "#1e2a8a", "#807000", "#6e1466"],
    ["#5aa2ff", "#ff7ac0", "#3fc463", "#b07cff", "#e8c9a8", "#2fdce0", "#ff6257", "#c5d0ff", "#e0e03a", "#f04cf0"],
  );
}

follow();
darkness.addEventListener("change", follow);
