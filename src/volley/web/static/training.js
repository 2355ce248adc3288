// The Training tab: the chosen run's answers and load, and charts that compare all the runs.
// Its elements stay in place while they are updated, so that the page keeps its scroll position.

import { html, update } from "./dom.js";
import { Histories } from "./histories.js";
import { legendEntries } from "./legend.js";
import { AXES, axisOf, MetricCharts } from "./metric_charts.js";
import { RunCard } from "./run_card.js";
import { RunDetails } from "./run_details.js";

export class TrainingTab {
  #runs = [];
  #chosen = null;
  #histories = new Histories();
  #card = new RunCard();
  #details = new RunDetails();
  #charts = new MetricCharts();
  #legend = html("div", { class: "run-legend", role: "navigation", "aria-label": "Runs" });
  #axes = html(
    "div",
    { class: "axis segments", onchange: () => this.#drawCharts() },
    Object.entries(AXES).map(([value, { label }], at) =>
      html("label", {}, html("input", { type: "radio", name: "axis", value, checked: !at }), label),
    ),
  );
  element = html(
    "div",
    { class: "training" },
    this.#legend,
    html("div", { class: "overview" }, this.#card.element, this.#charts.scores),
    this.#details.element,
    html("div", {}, this.#axes, this.#charts.element),
  );

  async show(runs, chosen) {
    const switched = chosen !== this.#chosen;
    [this.#runs, this.#chosen] = [runs, chosen];
    this.#drawCards();
    if (switched) this.#drawCharts();
    if (await this.#histories.refresh(runs)) {
      this.#drawCards();
      this.#drawCharts();
    }
  }

  #withHistories() {
    return this.#runs.map((run) => ({ ...run, history: this.#histories.of(run) }));
  }

  #drawCards() {
    const runs = this.#withHistories();
    update(this.#legend, legendEntries(runs, this.#chosen));
    this.#card.show(runs[this.#chosen]);
    this.#details.show(runs[this.#chosen]);
  }

  /** Offers only the axes that every run has, so that each chart can use the chosen one. */
  #drawCharts() {
    const runs = this.#withHistories().filter((run) => run.history);
    const offered = {
      seconds: true,
      games: !runs.every((run) => run.status.in_envs),
      rows: runs.every((run) => run.status.in_envs),
    };
    const inputs = [...this.#axes.querySelectorAll("input")];
    for (const input of inputs) {
      input.parentElement.hidden = !offered[input.value];
      input.nextSibling.textContent = axisOf(input.value, runs).label;
    }
    const axis = inputs.find((input) => input.checked && offered[input.value]) ?? inputs[0];
    axis.checked = true;
    this.#axes.hidden = !runs.length;
    this.#charts.draw(runs, axis.value, this.#chosen);
  }
}
