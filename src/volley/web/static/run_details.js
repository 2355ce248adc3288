// The cards below a run's answers: its fleet, and the log of what has happened to it.

import { html, update } from "./dom.js";
import { fleetDiagram } from "./fleet.js";

const entry = ({ time, kind, text }) =>
  html("li", { "data-kind": kind }, html("time", {}, time), " ", text);

export class RunDetails {
  #fleet = html("div", { class: "diagram" });
  #caption = html("p", { class: "muted" });
  #log = html("ol", { class: "run-log", tabindex: 0, "aria-label": "Events" });
  element = html(
    "div",
    { class: "overview" },
    html("div", { class: "card load" }, html("h3", {}, "Load"), this.#fleet, this.#caption),
    html("div", { class: "card happened" }, html("h3", {}, "Events"), this.#log),
  );

  show(run) {
    this.element.hidden = !run.status;
    if (!run.status) return;
    update(this.#fleet, fleetDiagram(run));
    this.#caption.textContent = run.status.live ? "" : "Rates are means over the whole run.";
    update(this.#log, run.events.toReversed().map(entry));
  }
}
