// Picks the game for the Review tab: one that the user played or pasted, or the run's self-play.

import { html, put } from "/shell/dom.js";
import { WORDS } from "./board.js";
import { newGameId } from "./library.js";
import { button, field } from "./panel.js";
import { WHEN } from "./played_game.js";

const contentOf = (game) => JSON.stringify([game.start ?? null, game.moves, game.note, game.names]);

export class GamePicker {
  #ask;
  #library;
  #onload;
  #memory; // The key under which the user's choice outlasts a reload.
  #selfPlay = [];
  #game = null;
  #follows = true; // Until the user picks another game, the one on the Play tab is shown.
  #select = html("select", { onchange: () => this.#pick(this.#find(this.#select.value)) });
  #note = html("p", { class: "note muted" });
  #problem = html("p", { class: "problem", role: "alert" });
  #text = html("textarea", {
    rows: 5,
    spellcheck: "false",
    "aria-label": "Record",
    placeholder: WORDS.record,
  });
  #form = html(
    "div",
    { class: "paste", hidden: true },
    this.#text,
    button("Show this game", () => this.#attempt(this.#read()), { class: "primary" }),
  );
  #download = button("Download", () => this.#attempt(this.#library.download(this.#game)));
  #delete = button("Delete", () => this.#deleteGame());

  /** `onload` is given each game that is chosen. */
  constructor({ id, ask }, library, onload, ...fields) {
    [this.#ask, this.#library, this.#onload] = [ask, library, onload];
    this.#memory = `volley/${id}/reviewed`;
    const newest = button("Newest self-play", () => this.#attempt(this.#showNewest()));
    const paste = button("Paste a record", () => {
      this.#form.hidden = !this.#form.hidden;
      this.#text.select();
    });
    this.element = html(
      "div",
      { class: "card controls" },
      field("Game", this.#select),
      fields,
      html("div", { class: "row compact" }, newest, paste, this.#download, this.#delete),
      this.#form,
      this.#problem,
      this.#note,
      library.warning(),
    );
  }

  showError(message = null, ...controls) {
    put(this.#problem, message, controls);
  }

  /** Shows the first game: the user's last choice, the one being played, or else self-play. */
  async start() {
    this.#download.disabled = this.#delete.disabled = true;
    const remembered = this.#library.get(sessionStorage.getItem(this.#memory));
    if (remembered && !this.#library.toReview) this.#pick(remembered);
    else this.refresh();
    await this.#attempt(this.#fetchSelfPlay());
    if (this.#game) return;
    if (this.#selfPlay.length) this.#show(this.#selfPlay[0]);
    else put(this.#note, "This run has finished no game yet.");
  }

  /** Catches up with what has happened on the Play tab. */
  refresh() {
    const { toReview, playing } = this.#library;
    const [asked, played] = [this.#library.get(toReview), this.#library.get(playing)];
    this.#library.toReview = null;
    if (asked) return this.#pick(asked);
    const follow = this.#follows && played && (played.moves.length || this.#game?.settings);
    const game = follow ? played : this.#find(this.#game?.id);
    if (game && game.id !== this.#game?.id) this.#show(game);
    else if (game && `${game.moves}` !== `${this.#game.moves}`) this.#show(game);
    else this.#list();
  }

  #attempt(work) {
    return work.catch((error) => this.showError(error.message));
  }

  #find(id) {
    return this.#library.get(id) ?? this.#selfPlay.find((game) => game.id === id);
  }

  async #fetchSelfPlay() {
    this.#selfPlay = (await this.#ask("self_play")).map((game) => ({ ...game, id: game.label }));
    this.#list();
  }

  async #showNewest() {
    await this.#fetchSelfPlay();
    if (!this.#selfPlay.length) throw new Error("This run has finished no game yet.");
    this.#pick(this.#selfPlay[0]);
  }

  /** Keeps the pasted games, and shows the first. One that was pasted before is not kept twice. */
  async #read() {
    const games = await this.#ask("records", { text: this.#text.value });
    if (typeof games === "string") return this.showError(games);
    const pasted = this.#library.list().filter((game) => !game.settings);
    const ids = new Map(pasted.map((game) => [contentOf(game), game.id]));
    const kept = games.map((game) => ({
      ...game,
      id: ids.get(contentOf(game)) ?? newGameId(),
      label: `${game.label}, ${WHEN.format()}`,
    }));
    this.#library.save(...kept);
    this.#form.hidden = true;
    this.#pick(kept[0]);
  }

  #deleteGame() {
    const game = this.#game;
    const restore = () => {
      this.#library.save(game);
      this.#pick(game);
    };
    this.#library.delete(game.id);
    this.#pick(this.#library.list().find(({ moves }) => moves.length) ?? this.#selfPlay[0]);
    this.showError(`Deleted "${game.label}". `, button("Bring it back", restore));
  }

  #pick(game = null) {
    this.#follows = !game || game.id === this.#library.playing;
    sessionStorage.setItem(this.#memory, this.#follows ? "" : game.id);
    this.#show(game);
  }

  #show(game) {
    this.#game = game;
    this.#list();
    this.showError();
    put(this.#note, game?.settings ? game.names.join(" against ") : game?.note);
    this.#download.disabled = !game?.moves.length;
    this.#delete.disabled = !this.#library.get(game?.id);
    this.#onload(game ?? { moves: [] });
  }

  #list() {
    const own = this.#library
      .list()
      .filter((game) => game.moves.length || game.id === this.#game?.id);
    const groups = Object.entries({
      "Your games": own.filter((game) => game.settings),
      Pasted: own.filter((game) => !game.settings),
      "Self-play": this.#selfPlay,
    });
    const option = ({ id, label }) => html("option", { value: id }, label);
    const group = ([label, games]) =>
      games.length > 0 && html("optgroup", { label }, games.map(option));
    put(this.#select, groups.map(group));
    this.#select.value = this.#game?.id;
  }
}
