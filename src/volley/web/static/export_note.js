// Says how a run's export is going. The server makes it, so it outlasts the page.

import { html, put } from "./dom.js";
import { clock } from "./format.js";

function headline({ name, state, seconds, takes }) {
  if (state === "running") return `Making ${name}, for ${clock(seconds)} so far. ${takes}`;
  return state === "done" ? `${name} is ready.` : `${name} could not be made.`;
}

export class ExportNote {
  #headline = html("b");
  #last = html("p");
  #log = html("pre");
  #earlier = html("details", {}, html("summary", {}, "Earlier messages"), this.#log);
  element = html("div", { class: "export-note" }, this.#headline, this.#last, this.#earlier);

  /** Shows an `ExportProgress` of exports.py, or nothing for null. */
  show(progress) {
    this.element.hidden = !progress;
    if (!progress) return;
    const write = (element, text) => element.textContent === text || put(element, text);
    write(this.#headline, headline(progress));
    write(this.#last, progress.log.at(-1) ?? "");
    write(this.#log, progress.log.slice(0, -1).join("\n"));
    this.#last.classList.toggle("problem", progress.state === "failed");
    this.#earlier.hidden = progress.log.length < 2;
  }
}
