// Lists the runs that are compared, each with its line, its state and its score.

import { html } from "./dom.js";
import { count, scoreFormat } from "./format.js";
import { inNaturalOrder, swatch } from "./run_style.js";

function entry({ index, name, state, faults, status, history }, chosen) {
  const metric = history?.score?.name;
  const score = status?.statistics[metric];
  return html(
    "a",
    { href: `#training/${index}`, "aria-current": index === chosen && "true" },
    swatch(index),
    html("b", {}, name),
    score != null && html("span", { class: "muted" }, scoreFormat(metric)(score)),
    state !== "stopped" && html("span", { class: "state", "data-state": state }, state),
    faults > 0 && state !== "failed" && html("span", { class: "bad" }, count(faults, "fault")),
  );
}

export const legendEntries = (runs, chosen) =>
  runs.length > 1 ? inNaturalOrder(runs).map((run) => entry(run, chosen)) : [];
