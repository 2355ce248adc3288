// The buttons of a run's card: pause, resume, and download a version.

import { html, offer } from "./dom.js";
import { download, request } from "./request.js";

const FORMAT_NAMES = { onnx: "ONNX", python: "Python" };

export class RunActions {
  #run = null;
  #pause = this.#button("Pause", (path) => request(`${path}/pause`, { method: "POST" }));
  #resume = this.#button("Resume", (path) => request(`${path}/resume`, { method: "POST" }));
  #export = html("select", { "aria-label": "Export" });
  #download = this.#button("Download", (path) => download(`${path}/export/${this.#export.value}`));
  #problem = html("p", { class: "problem", role: "status" });
  element = html(
    "div",
    { class: "run-actions" },
    [this.#pause, this.#resume, this.#export, this.#download],
    this.#problem,
  );

  /** Makes a button that is disabled while `act` works on the run's path, and shows its error. */
  #button(label, act) {
    const onclick = async ({ currentTarget: button }) => {
      [button.disabled, button.textContent, this.#problem.textContent] = [true, `${label}…`, ""];
      await act(`/runs/${this.#run.index}`).catch((error) => {
        this.#problem.textContent = error.message;
      });
      [button.disabled, button.textContent] = [false, label];
    };
    return html("button", { onclick }, label);
  }

  show(run) {
    if (run.index !== this.#run?.index) this.#problem.textContent = "";
    this.#run = run;
    this.#pause.hidden = !run.writable || !["live", "unresponsive"].includes(run.state);
    this.#resume.hidden = !run.writable || run.state !== "paused";
    const choices = ["best", "latest", ...Object.keys(run.tags)].flatMap((label) =>
      run.downloads.map((kind) => [
        `${label}/${kind}`,
        `${label} as ${FORMAT_NAMES[kind] ?? kind}`,
      ]),
    );
    offer(this.#export, choices);
    this.#export.hidden = this.#download.hidden = !choices.length;
  }
}
