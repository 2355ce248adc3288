// Keeps the edits that have not joined the population, so that closing the page loses none.
// A draft is a `Draft` of saved_drafts.py, under the name of the policy that it changes.

import { html, put } from "/shell/dom.js";
import { Outbox } from "/shell/outbox.js";

export class Drafts {
  /** It says so whenever the server has not stored a draft. */
  warning = html("p", { class: "note", role: "alert", hidden: true });
  #onchange;
  #drafts;
  #outbox;

  /** `stored` are the server's drafts. `onchange` is called when a policy gains or loses one. */
  constructor({ id, ask }, stored, onchange) {
    [this.#drafts, this.#onchange] = [new Map(Object.entries(stored)), onchange];
    const store = (name, draft) => ask("save_draft", { name, draft });
    this.#outbox = new Outbox(`volley/${id}/draft/`, store, (problem) => {
      put(this.warning, `${problem} Until that is mended, only this browser keeps your drafts.`);
      this.warning.hidden = !problem;
    });
    this.#outbox.recover(this.#drafts);
  }

  get names() {
    return [...this.#drafts.keys()];
  }

  get(name) {
    return this.#drafts.get(name);
  }

  /** Replaces a policy's draft, or deletes it if `draft` is null. */
  set(name, draft) {
    const old = this.get(name);
    // Merely showing a policy must not replace the draft that another page has made of it.
    if (old?.text === draft?.text && old?.problem === draft?.problem) return;
    if (draft) this.#drafts.set(name, { ...draft, changed: Date.now() });
    else this.#drafts.delete(name);
    this.#outbox.put(name, this.get(name) ?? null);
    if (!old || !draft) this.#onchange();
  }

  /** Deletes the drafts of a program that is now a member. */
  forget(source) {
    const same = (name) => this.get(name).text.trimEnd() === source.trimEnd();
    this.names.filter(same).forEach((name) => this.set(name, null));
  }
}
