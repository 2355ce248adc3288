// Lists the runs that are compared, each with its line, its state and its score.

import { html } from "./dom.js";
import { count, scoreFormat } from "./format.js";
import { inNaturalOrder, swatch } from "./run_style.js";

/** Writes a run's present score. A rating may be only a bound. */
function scoreOf({ statistics }, metric) {
  const [value, low, high] = ["", "_low", "_high"].map((end) => statistics[metric + end]);
  const format = scoreFormat(metric);
  if (value != null) return format(value);
  if (low != null) return `above ${format(low)}`;
  return high == null ? null : `below ${format(high)}`;
}

function entry({ index, name, state, faults, status, history }, chosen) {
  const score = status && history?.score && scoreOf(status, history.score.name);
  return html(
    "a",
    { href: `#training/${index}`, "aria-current": index === chosen && "true" },
    swatch(index),
    html("b", {}, name),
    score && html("span", { class: "muted" }, score),
    state !== "stopped" && html("span", { class: "state", "data-state": state }, state),
    faults > 0 && state !== "failed" && html("span", { class: "bad" }, count(faults, "fault")),
  );
}

export const legendEntries = (runs, chosen) =>
  runs.length > 1 ? inNaturalOrder(runs).map((run) => entry(run, chosen)) : [];
