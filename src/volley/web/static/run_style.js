// Tells runs apart: each has a colour and a dash pattern, and they are listed in natural order.

import { svg } from "./dom.js";
import { runColor } from "./format.js";

const DASHES = ["none", "7 4", "2 3", "9 3 2 3"];
const RUNS_PER_DASH = 6;
const NATURAL = new Intl.Collator("en", { numeric: true });

export const runDash = (index) => DASHES[Math.floor(index / RUNS_PER_DASH) % DASHES.length];

export const swatch = (index) =>
  svg(
    "svg",
    { class: "swatch", viewBox: "0 0 22 6", style: `color: ${runColor(index)}` },
    svg("path", { d: "M0 3H22", "stroke-dasharray": runDash(index) }),
  );

/** Sorts runs by name, with seed-2 before seed-10. */
export const inNaturalOrder = (runs) => runs.toSorted((a, b) => NATURAL.compare(a.name, b.name));
