// Chooses what part of each frame the close-up shows, for scenes that have a `closeup`.

const FILL = 0.8; // The agents that it follows take up at most this share of its width.
const SMOOTHING_FRAMES = 2;

const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;
const middle = (values) => (Math.min(...values) + Math.max(...values)) / 2;

/** Returns the centre of the largest group of agents that fits, and of equals the nearest. */
function aim({ agents, width, height }, previous) {
  const groups = agents.map(([left, level]) => {
    const fits = ([x, y]) =>
      x >= left && x <= left + FILL * width && Math.abs(y - level) <= (FILL * height) / 2;
    const group = agents.filter(fits);
    const centre = [0, 1].map((axis) => middle(group.map((point) => point[axis])));
    const distance = previous ? Math.hypot(centre[0] - previous[0], centre[1] - previous[1]) : 0;
    return { centre, size: group.length, distance };
  });
  groups.sort((one, other) => other.size - one.size || one.distance - other.distance);
  return groups[0]?.centre ?? previous;
}

/** Returns the start of a span around `centre`, moved to lie within the scene if it can. */
const within = (centre, size, low, high) =>
  size > high - low
    ? (low + high - size) / 2
    : Math.min(Math.max(centre - size / 2, low), high - size);

/** Returns each frame's close-up as left, bottom, right and top, or null if there are none. */
export function closeupViews(frames) {
  if (!frames.every((frame) => frame.closeup)) return null;
  let last = null;
  const aims = frames.map(({ closeup }) => (last = aim(closeup, last)));
  const first = aims.find(Boolean);
  if (!first) return null;
  const centres = aims.map((centre) => centre ?? first);
  return frames.map(({ view: [left, bottom, right, top], closeup: { width, height } }, at) => {
    // A cut to another group is not smoothed, since the road between them may be empty.
    const near = centres
      .slice(Math.max(0, at - SMOOTHING_FRAMES), at + SMOOTHING_FRAMES + 1)
      .filter(([x]) => Math.abs(x - centres[at][0]) < width / 3);
    const x = within(mean(near.map((centre) => centre[0])), width, left, right);
    const y = within(mean(near.map((centre) => centre[1])), height, bottom, top);
    return [x, y, x + width, y + height];
  });
}

/** Returns a scene with a frame drawn around a part of it. */
export function withOutline(scene, [left, bottom, right, top]) {
  const [low, high] = [Math.max(bottom, scene.view[1]) + 0.5, Math.min(top, scene.view[3]) - 0.5];
  const xs = [left, right, right, left, left];
  const points = [low, low, high, high, low].map((y, corner) => [xs[corner], y]);
  const outline = { shape: "line", points, colour: "#2f6fde", size: (right - left) / 100 };
  return { ...scene, marks: [...scene.marks, outline] };
}
