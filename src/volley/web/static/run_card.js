// The card that leads the Training tab: a run's state, its answers, its net and its buttons.

import { answers } from "./answers.js";
import { html, update } from "./dom.js";
import { clock, short } from "./format.js";
import { RunActions } from "./run_actions.js";
import { swatch } from "./run_style.js";

const fact = (label, value) => html("div", {}, html("dt", {}, label), html("dd", {}, value));

/** Says what size the net last grew from, and when. */
function growth(parameters, columns) {
  const at = columns?.parameters?.findLastIndex((size) => size && size < parameters) ?? -1;
  if (at < 0) return "";
  return `, grown from ${short(columns.parameters[at])} after ${clock(columns.seconds[at])}`;
}

function facts({ status, history, tags, has_net: hasNet }) {
  const { parameters, learning_rate: rate } = status;
  const tagged = Object.entries(tags).map(([name, version]) => `${name} (version ${version})`);
  return [
    hasNet &&
      parameters > 0 &&
      fact("Net", `${short(parameters)} parameters${growth(parameters, history?.columns)}`),
    rate != null && fact("Learning rate", short(rate)),
    fact("Training steps", short(status.train_steps)),
    tagged.length > 0 && fact("Tags", tagged.join(", ")),
  ];
}

export class RunCard {
  #title = html("div", { class: "title" });
  #answers = html("dl", { class: "answers" });
  #facts = html("dl", { class: "run-facts" });
  #actions = new RunActions();
  element = html(
    "article",
    { class: "card run" },
    [this.#title, this.#answers, this.#facts],
    this.#actions.element,
  );

  show(run) {
    const { index, name, state, status } = run;
    update(
      this.#title,
      swatch(index),
      html("h2", {}, name),
      html("span", { class: "state", "data-state": state }, state),
      status && html("span", { class: "muted" }, `${run.preset} on ${status.device}`),
    );
    const absence = `${run.problem} It will appear here once it can be read.`;
    update(this.#answers, status ? answers(run) : html("p", { class: "muted" }, absence));
    update(this.#facts, status && facts(run));
    this.#actions.show(run);
  }
}
