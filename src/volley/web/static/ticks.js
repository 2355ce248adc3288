// Chooses a chart's ticks, so that their labels neither overlap nor repeat.

const [MINUTE, HOUR, DAY] = [60, 3600, 86400];
const TIME_STEPS = [
  ...[1, 5, 10, 30],
  ...[1, 2, 5, 10, 30].map((count) => count * MINUTE),
  ...[1, 2, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 4, 7, 14, 28].map((count) => count * DAY),
];
const CHARACTER_PIXELS = 6.6; // a little more than a digit takes at chart.css's size
const GAP_PIXELS = 14;

export const labelWidth = (label) => CHARACTER_PIXELS * label.length;

/** Returns at most `count` + 1 round numbers from `low` to `high`, or round durations if `time`. */
function roundValues(low, high, count, time) {
  const rough = (high - low) / Math.max(1, count);
  const decimal = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(rough)));
  const step = [...(time ? TIME_STEPS : []), ...decimal].find((size) => size >= rough);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, index) => (first + index) * step || 0);
}

/** Returns `{value, label}` for each value, with more digits if `format` would repeat a label. */
function labelled(values, format) {
  const distinct = new Set(values.map((value) => format(value))).size === values.length;
  const precise = (value) => `${Number(value.toPrecision(10))}`;
  return values.map((value) => ({ value, label: distinct ? format(value) : precise(value) }));
}

export const verticalTicks = (low, high, pixels, format) =>
  labelled(roundValues(low, high, Math.max(4, pixels / 45)), format);

/** Returns as many ticks from 0 to `end` as have room for their labels in `pixels`. */
export function horizontalTicks(end, pixels, { format, time }) {
  for (let count = Math.min(end, pixels / 55); ; count--) {
    const ticks = labelled(roundValues(0, end, count, time), format);
    const widest = Math.max(...ticks.map(({ label }) => labelWidth(label)));
    if (count <= 1 || widest + GAP_PIXELS <= (pixels * (ticks[1]?.value ?? end)) / end)
      return ticks;
  }
}

/** Returns whether values from `low` to `high` differ by no more than rounding. */
export const isFlat = (low, high) =>
  high - low <= Math.max(1e-9, 1e-6 * Math.max(Math.abs(low), Math.abs(high)));
