// The buttons of a run's card: pause, resume, and download a version.

import { html, offer } from "./dom.js";
import { ExportNote } from "./export_note.js";
import { download, request } from "./request.js";

const post = (path) => request(path, { method: "POST" });

export class RunActions {
  #run = null;
  #awaited = null; // The id of the export that this page has started, and will save unasked.
  #pause = this.#button("Pause", (path) => post(`${path}/pause`));
  #resume = this.#button("Resume", (path) => post(`${path}/resume`));
  #choice = html("select", { "aria-label": "Export" });
  #download = this.#button("Download", async (path) => {
    this.#awaited = (await post(`${path}/export/${this.#choice.value}`)).id;
  });
  #save = this.#button("Save", (path) => download(`${path}/export/file`));
  #cancel = this.#button("Cancel", (path) => post(`${path}/export/discard`));
  #dismiss = this.#button("Dismiss", (path) => post(`${path}/export/discard`));
  #note = new ExportNote();
  #problem = html("p", { class: "problem", role: "status" });
  element = html(
    "div",
    { class: "run-actions" },
    [this.#pause, this.#resume, this.#choice, this.#download],
    [this.#note.element, this.#save, this.#cancel, this.#dismiss],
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
    this.#pause.hidden = !run.writable || !["live", "starting", "unresponsive"].includes(run.state);
    this.#resume.hidden = !run.writable || run.state !== "paused";
    const choices = ["best", "latest", ...Object.keys(run.tags)].flatMap((label) =>
      run.downloads.map(({ format, title }) => [`${label}/${format}`, `${label} as ${title}`]),
    );
    offer(this.#choice, choices);
    this.#choice.hidden = this.#download.hidden = !choices.length;
    this.#showExport(run.state === "offline" ? null : run.export);
  }

  #showExport(progress) {
    this.#note.show(progress);
    this.#save.hidden = progress?.state !== "done";
    this.#cancel.hidden = progress?.state !== "running";
    this.#dismiss.hidden = !progress || progress.state === "running";
    if (progress?.state === "done" && progress.id === this.#awaited) {
      this.#awaited = null;
      this.#save.click();
    }
  }
}
