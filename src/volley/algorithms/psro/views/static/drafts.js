// Keeps the edits that have not joined the population in the browser, so that a reload loses none.
// A draft is `{policy, text, problem}`, under the name of the policy that it changes.

export class Drafts {
  #prefix;
  #onchange;
  #drafts;

  /** `onchange` is called when a policy has gained or lost a draft. */
  constructor(runId, onchange) {
    [this.#prefix, this.#onchange] = [`volley/${runId}/draft/`, onchange];
    const stored = Object.entries(localStorage).filter(([key]) => key.startsWith(this.#prefix));
    const entry = ([key, text]) => [key.slice(this.#prefix.length), JSON.parse(text)];
    this.#drafts = new Map(stored.map(entry));
  }

  get names() {
    return [...this.#drafts.keys()];
  }

  get(name) {
    return this.#drafts.get(name);
  }

  /** Replaces a policy's draft, or deletes it if `draft` is null. */
  set(name, draft) {
    const count = this.#drafts.size;
    if (draft) this.#drafts.set(name, draft);
    else this.#drafts.delete(name);
    if (this.#drafts.size !== count) this.#onchange();
    try {
      if (draft) localStorage.setItem(this.#prefix + name, JSON.stringify(draft));
      else localStorage.removeItem(this.#prefix + name);
    } catch {
      // The browser's storage is full, and the draft lasts for as long as the page.
    }
  }

  /** Deletes the drafts of a program that is now a member. */
  forget(source) {
    const same = (name) => this.get(name).text.trimEnd() === source.trimEnd();
    this.names.filter(same).forEach((name) => this.set(name, null));
  }
}
