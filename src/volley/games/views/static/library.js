// Holds the user's games with one run, for both Play and Review.
//
// The server keeps them, since a browser's storage belongs to one port. A change stays in the
// browser's storage only until the server has stored it. A game is a `SavedGame` of saved_games.py.

import { html, put } from "/shell/dom.js";

const RETRY_MS = 5000;
const DOWNLOAD_MS = 60_000; // A browser may ask where to save a file before it reads it.
const libraries = new Map();

/** Returns the run's library, which its tabs share. */
export async function openLibrary({ id, ask }) {
  const stored = libraries.has(id) ? [] : await ask("saved_games");
  if (!libraries.has(id)) libraries.set(id, new Library(id, ask, stored));
  return libraries.get(id);
}

export const newGameId = () =>
  `${Date.now().toString(36)}-${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}`;

class Library extends EventTarget {
  /** The id of the game on the Play tab. */
  playing;
  /** The id of a game that Play has asked Review to show, until Review has done so. */
  toReview = null;
  #ask;
  #prefix;
  #games;
  #unsent = new Map(); // Each game's newest state by its id, or null if it is to be deleted.
  #stored; // When each game that the server has was changed, as far as this page knows.
  #sending = false;
  #warnings = [];

  constructor(runId, ask, stored) {
    super();
    [this.#ask, this.#prefix] = [ask, `volley/${runId}/game/`];
    this.#games = new Map(stored.map((game) => [game.id, game]));
    this.#stored = new Map(stored.map((game) => [game.id, game.changed]));
    for (const [key, text] of Object.entries(localStorage)) {
      if (!key.startsWith(this.#prefix)) continue;
      const game = JSON.parse(text);
      if (game.changed > (this.get(game.id)?.changed ?? 0)) this.#change(game.id, game);
      else localStorage.removeItem(key);
    }
    this.playing = this.list().find((game) => game.settings)?.id;
  }

  get(id) {
    return this.#games.get(id);
  }

  /** Returns the games, with the one that changed last first. */
  list() {
    return [...this.#games.values()].sort((one, other) => other.changed - one.changed);
  }

  /** Keeps these games, which `list` then gives in the same order. */
  save(...games) {
    const last = Math.max(Date.now(), (this.list()[0]?.changed ?? 0) + games.length);
    games.forEach((game, index) => this.#change(game.id, { ...game, changed: last - index }));
    this.dispatchEvent(new Event("change"));
  }

  delete(id) {
    this.#change(id, null);
    this.dispatchEvent(new Event("change"));
  }

  /** Has the browser save any game, the user's or not, as a file. */
  async download(game) {
    const { text, suffix } = await this.#ask("download", { game });
    const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
    const name = game.label.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["game"];
    html("a", { href, download: name.join("-").slice(0, 80) + suffix }).click();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
  }

  /** Returns an element that says so whenever the server has not stored a game. */
  warning() {
    const element = html("p", { class: "unsaved note", role: "status" });
    this.#warnings.push(element);
    return element;
  }

  #change(id, game) {
    if (game) this.#games.set(id, game);
    else this.#games.delete(id);
    this.#unsent.set(id, game);
    try {
      if (game) localStorage.setItem(this.#prefix + id, JSON.stringify(game));
      else localStorage.removeItem(this.#prefix + id);
    } catch {
      // The browser's storage is full, and the server still gets the game.
    }
    this.#send();
  }

  /** Sends one change at a time, so that an older state never replaces a newer one. */
  async #send() {
    if (this.#sending) return;
    this.#sending = true;
    while (this.#unsent.size) {
      const [[id, game]] = this.#unsent;
      const sent = this.#ask("save_game", { game_id: id, game, known: this.#stored.get(id) });
      const problem = await sent.catch((error) => error.message);
      const advice = "Until that is mended, only this browser keeps your games: download them.";
      this.#warnings.forEach((element) => put(element, problem ? `${problem} ${advice}` : null));
      if (problem) {
        await new Promise((done) => setTimeout(done, RETRY_MS));
        continue;
      }
      this.#stored.set(id, game?.changed);
      if (this.#unsent.get(id) === game) {
        this.#unsent.delete(id);
        localStorage.removeItem(this.#prefix + id);
      }
    }
    this.#sending = false;
  }
}
