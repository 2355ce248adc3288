// Sends a user's work to the server, which keeps it, since a browser's storage belongs to one port.
// A change stays in the browser's storage only until the server has stored it.

const RETRY_MS = 5000;

export class Outbox {
  #prefix;
  #store;
  #onproblem;
  #unsent = new Map(); // Each item's newest state by its id, or null if it is to be deleted.
  #sending = false;

  /**
   * `store(id, item)` resolves to why the server could not store it, or to an empty string, and
   * `onproblem` is told the same. An item has the time at which it was `changed`.
   */
  constructor(prefix, store, onproblem) {
    [this.#prefix, this.#store, this.#onproblem] = [prefix, store, onproblem];
  }

  /** Updates a map of the server's items with the newer ones that an earlier page left unsent. */
  recover(items) {
    for (const [key, text] of Object.entries(localStorage)) {
      if (!key.startsWith(this.#prefix)) continue;
      const [id, item] = [key.slice(this.#prefix.length), JSON.parse(text)];
      if (item.changed > (items.get(id)?.changed ?? 0)) {
        items.set(id, item);
        this.put(id, item);
      } else localStorage.removeItem(key);
    }
  }

  /** Has the server store an item, or delete it if `item` is null. */
  put(id, item) {
    this.#unsent.set(id, item);
    try {
      if (item) localStorage.setItem(this.#prefix + id, JSON.stringify(item));
      else localStorage.removeItem(this.#prefix + id);
    } catch {
      // The browser's storage is full, and the server still gets the item.
    }
    this.#send();
  }

  /** Sends one change at a time, so that an older state never replaces a newer one. */
  async #send() {
    if (this.#sending) return;
    this.#sending = true;
    while (this.#unsent.size) {
      const [[id, item]] = this.#unsent;
      const problem = await this.#store(id, item).catch((error) => error.message);
      this.#onproblem(problem);
      if (problem) await new Promise((done) => setTimeout(done, RETRY_MS));
      else if (this.#unsent.get(id) === item) {
        this.#unsent.delete(id);
        localStorage.removeItem(this.#prefix + id);
      }
    }
    this.#sending = false;
  }
}
