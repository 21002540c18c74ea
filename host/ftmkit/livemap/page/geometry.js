// Points, boxes and polygons. A box is its left, bottom, right and top.

export const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const plus = (a, b) => [a[0] + b[0], a[1] + b[1]];
export const minus = (a, b) => [a[0] - b[0], a[1] - b[1]];
export const mean = (points) => points.reduce(plus).map((sum) => sum / points.length);
export const edges = (polygon) => polygon.map((corner, n) => [corner, polygon[(n + 1) % polygon.length]]);

export function corners(box) {
  return box ? [box.slice(0, 2), box.slice(2)] : [];
}

export function around(points) {
  if (!points.length) return null;
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

export const square = ([x, y], reach) => [x - reach, y - reach, x + reach, y + reach];
export const overlap = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];

export function area(polygon) {
  return Math.abs(edges(polygon).reduce((sum, [a, b]) => sum + a[0] * b[1] - a[1] * b[0], 0)) / 2;
}

export function contains(polygon, [x, y]) {
  return crossings(polygon, y).filter((each) => each < x).length % 2 === 1;
}

// The middle of the widest stretch at half its height, which lies inside even an L or a U.
export function middle(polygon) {
  const [x, y] = mean(corners(around(polygon)));
  const xs = crossings(polygon, y);
  const stretches = xs.flatMap((left, n) => (n % 2 ? [] : [[left, xs[n + 1]]]));
  const [left, right] = stretches.sort((a, b) => b[1] - b[0] - (a[1] - a[0]))[0] ?? [x, x];
  return [(left + right) / 2, y];
}

function crossings(polygon, y) {
  return edges(polygon)
    .filter(([a, b]) => a[1] > y !== b[1] > y)
    .map(([a, b]) => a[0] + ((y - a[1]) / (b[1] - a[1])) * (b[0] - a[0]))
    .sort((a, b) => a - b);
}
