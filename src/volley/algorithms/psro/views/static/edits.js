// Lists the user's edits: those that wait for the learner, their verdicts, and unscored drafts.

import { html, put } from "/shell/dom.js";
import { button, card } from "./parts.js";

export class EditList {
  #list = html("div", { class: "stack edits", "aria-live": "polite" });
  #onselect;
  #ondismiss;
  #shown = "";
  element = card("Your edits", this.#list);

  /** `onselect` is given a policy's name, and `ondismiss` a notice that the user has read. */
  constructor(onselect, ondismiss) {
    [this.#onselect, this.#ondismiss] = [onselect, ondismiss];
    this.show([], []);
  }

  /** Shows the `EditNotice`s of pending.py, and the names of the policies that have a draft. */
  show(notices, drafts) {
    if (this.#shown === (this.#shown = JSON.stringify([notices, drafts]))) return;
    const open = (name, label = name) => button(label, () => this.#onselect(name));
    const entry = (notice) => {
      const { text, state, name, source } = notice;
      const program = html(
        "details",
        {},
        html("summary", {}, "Its program"),
        html("pre", {}, source),
      );
      return html(
        "div",
        { class: `controls ${state}` },
        html("p", { class: state === "refused" && "problem" }, text),
        name ? open(name, `Show ${name}`) : source && program,
        state !== "waiting" && button("Dismiss", () => this.#ondismiss(notice)),
      );
    };
    const links = drafts.map((name) => open(name));
    const unscored = links.length > 0 && html("div", { class: "controls" }, "Drafts of", links);
    put(this.#list, notices.map(entry), unscored);
    this.element.hidden = !notices.length && !drafts.length;
  }
}
