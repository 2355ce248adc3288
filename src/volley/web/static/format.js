// Formats numbers, durations and metric names for display.

const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0, signDisplay: "negative" });

export const whole = (value) => WHOLE.format(value);

/** Writes three significant digits, or every digit of a number in the hundreds or thousands. */
export function short(value) {
  const size = Math.abs(value);
  if (size > 0 && size < 1e-4) return Number(value.toPrecision(3)).toExponential();
  return size >= 100 && size < 10_000 ? whole(value) : SHORT.format(value);
}

export const scoreFormat = (metric) => (metric === "elo" ? whole : short);

export const signed = (value, format) => `${value < 0 ? "−" : "+"}${format(Math.abs(value))}`;

export const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

export const percent = (share) => `${Math.round(100 * share)}%`;

export const megabytes = (mb) => (mb < 1024 ? `${whole(mb)} MB` : `${(mb / 1024).toFixed(1)} GB`);

/** Writes a duration as `m:ss` or `h:mm:ss`. */
export function clock(seconds) {
  const all = Math.round(seconds);
  const [hours, minutes] = [Math.floor(all / 3600), Math.floor(all / 60) % 60];
  const two = (part) => `${part}`.padStart(2, "0");
  return hours ? `${hours}:${two(minutes)}:${two(all % 60)}` : `${minutes}:${two(all % 60)}`;
}

/** Writes a duration roughly, such as "12 hours". */
export function duration(seconds) {
  if (seconds < 120) return count(Math.round(seconds), "second");
  return seconds < 7200 ? count(seconds / 60, "minute") : count(seconds / 3600, "hour");
}

/** Writes `loss/first_move` as "First move", and `reward/bumps` as "Reward: bumps". */
export function title(name) {
  const words = name
    .replace(/^(loss|rss_mb)\//, "")
    .replaceAll("/", ": ")
    .replace(/^kl$/, "KL")
    .replace("_per_second", "/s")
    .replaceAll("_", " ")
    .replace("gpu", "GPU");
  return words.charAt(0).toUpperCase() + words.slice(1);
}

const COLORS = 6; // as many as shell.css has
const GOLDEN_ANGLE = 137.508; // Hues that are this far apart never repeat.

export const runColor = (index) =>
  index < COLORS
    ? `var(--run-${index})`
    : `oklch(${index % 2 ? 56 : 68}% 0.15 ${(GOLDEN_ANGLE * index) % 360})`;
