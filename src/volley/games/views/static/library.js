// Holds the user's games with one run, for both Play and Review.
// A game is a `SavedGame` of saved_games.py.

import { html, put } from "/shell/dom.js";
import { Outbox } from "/shell/outbox.js";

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
  #outbox;
  #games;
  #stored; // When each game that the server has was changed, as far as this page knows.
  #warnings = [];

  constructor(runId, ask, stored) {
    super();
    this.#ask = ask;
    this.#games = new Map(stored.map((game) => [game.id, game]));
    this.#stored = new Map(stored.map((game) => [game.id, game.changed]));
    this.#outbox = new Outbox(
      `volley/${runId}/game/`,
      (id, game) => this.#store(id, game),
      (problem) => this.#warn(problem),
    );
    this.#outbox.recover(this.#games);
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
    this.#outbox.put(id, game);
  }

  async #store(id, game) {
    const known = this.#stored.get(id);
    const problem = await this.#ask("save_game", { game_id: id, game, known });
    if (!problem) this.#stored.set(id, game?.changed);
    return problem;
  }

  #warn(problem) {
    const advice = "Until that is mended, only this browser keeps your games: download them.";
    this.#warnings.forEach((element) => put(element, problem ? `${problem} ${advice}` : null));
  }
}
