// The Play tab. The page holds the game, and sends all its moves with each request.

import { html, offer, put } from "/shell/dom.js";
import { AnalysisCard } from "./analysis.js";
import { WORDS, makeBoard } from "./board.js";
import { openLibrary } from "./library.js";
import { button, field, layout, listMoves } from "./panel.js";
import { describe, newGame } from "./played_game.js";
import { PlaySettings } from "./settings.js";

const MIN_REPLY_MS = 300; // A quicker reply is hard to follow.

class Play {
  #shell;
  #library;
  #players;
  #board;
  #analysisCard;
  #settings;
  #game = null; // The game on the board, as the library holds it.
  #view = null; // How the server presents that game.
  #wanted; // The game that was last asked for. It differs until that request has succeeded.
  #requests = new AbortController(); // It cancels the requests about this position.
  #prompt = html("h2", { class: "prompt", role: "status" });
  #problem = html("p", { class: "problem", role: "alert" });
  #list = html("div", { class: "card moves" });
  #games = html("select", { onchange: () => this.#open(this.#library.get(this.#games.value)) });
  #always = html("input", {
    type: "checkbox",
    onchange: () => this.#always.checked && this.#hint(),
  });
  #undoButton = button("Undo", () => this.#undo());
  #hintButton = button("Hint", () => this.#hint());
  #downloadButton = button("Download", () =>
    this.#library.download(this.#game).catch((error) => put(this.#problem, error.message)),
  );

  constructor(page, shell, players, library) {
    [this.#shell, this.#players, this.#library] = [shell, players, library];
    const { sides } = players;
    this.#board = makeBoard(players, {
      onprompt: (prompt) => put(this.#prompt, prompt),
      onmove: (move) => this.#goTo({ ...this.#game, moves: [...this.#game.moves, move] }),
    });
    this.#settings = new PlaySettings(players, () => this.#applySettings());
    const always = html("label", {}, this.#always, "At every move");
    this.#analysisCard = new AnalysisCard(this.#board, sides, this.#hintButton, always);
    const review = button("Review", () => {
      library.toReview = library.playing;
      shell.open("review");
    });
    const restart = button("New game", () => this.#restart(), { class: "primary" });
    const controls = html(
      "div",
      { class: "card controls" },
      this.#prompt,
      this.#board.buttons,
      this.#problem,
      this.#settings.element,
      field("Your games", this.#games),
      html("div", { class: "row" }, restart, this.#undoButton, review, this.#downloadButton),
      library.warning(),
    );
    put(page, layout(this.#board, sides, controls, this.#analysisCard.element, this.#list));

    library.addEventListener("change", () => this.#offerGames());
    page.addEventListener("shown", () => library.get(library.playing) || this.#restart());
    if (library.get(library.playing)) this.#open(library.get(library.playing));
    else this.#restart();
  }

  get #usersTurn() {
    return this.#view.movers.at(-1) === this.#game.side;
  }

  /** Returns how many moves Undo leaves, or -1 if the user has made none. */
  get #beforeUsersMove() {
    if (!this.#view || this.#wanted.id !== this.#game.id) return -1;
    const shown = this.#game.moves.length;
    // A move that has failed, or that is still on its way, is the one to take back.
    if (this.#usersTurn && this.#wanted.moves.length > shown) return shown;
    return this.#view.movers.slice(0, -1).lastIndexOf(this.#game.side);
  }

  #open(game) {
    this.#settings.value = game.settings;
    this.#goTo(game);
  }

  #restart() {
    this.#goTo(newGame(this.#settings.value.side));
  }

  /** Applies a choice to the game, unless that has ended: a result stays with the side it had. */
  #applySettings() {
    const { side } = this.#settings.value;
    const ended = this.#wanted === this.#game && this.#view.over;
    const failed = this.#problem.hasChildNodes();
    if (ended || (side === this.#wanted.side && this.#view && !failed)) this.#save();
    else this.#goTo({ ...this.#wanted, side });
  }

  #undo() {
    if (this.#board.release()) return;
    const moves = this.#game.moves.slice(0, this.#beforeUsersMove);
    this.#settings.value = { ...this.#settings.value, side: this.#game.side };
    this.#goTo({ ...this.#game, moves });
  }

  /** Shows a game, and lets whoever is to move do so. */
  async #goTo(game, { animate = false } = {}) {
    this.#requests.abort();
    const { signal } = (this.#requests = new AbortController());
    const ask = (name, values) => this.#shell.ask(name, values, signal);
    const { moves } = (this.#wanted = game);
    this.#undoButton.disabled = this.#beforeUsersMove < 0;
    try {
      // Taking back a move that failed needs no server.
      if (game.id !== this.#game?.id || `${moves}` !== `${this.#game.moves}`) {
        const answers = await Promise.all([ask("game", { moves }), ask("players")]);
        if (signal.aborted) return;
        [this.#view, this.#players] = answers;
      }
      this.#settings.offer(this.#players);
      this.#adopt(game);
      this.#draw(animate);
      if (this.#view.over) return;
      if (this.#usersTurn) return this.#always.checked && this.#hint();
      const { opponent: player, strength } = this.#settings.value;
      const reply = ask("reply", { moves, player, strength, seed: Date.now() });
      const pause = new Promise((done) => setTimeout(done, MIN_REPLY_MS));
      const [move] = await Promise.all([reply, pause]);
      if (!signal.aborted) this.#goTo({ ...game, moves: [...moves, move] }, { animate: true });
    } catch (error) {
      if (signal.aborted) return;
      put(this.#prompt, "The game is paused");
      this.#prompt.classList.remove("waiting");
      const retry = button("Try again", () => this.#goTo(game));
      put(this.#problem, error.message, " ", retry);
    }
  }

  /** Makes a game the one on the board. The one before it is kept, unless it has no move. */
  #adopt(game) {
    const before = this.#game;
    const reopened = game === this.#library.get(game.id) && this.#view.over;
    this.#wanted = this.#game = game;
    if (!reopened) Object.assign(game, describe(game, this.#view, this.#settings.opponentName));
    this.#library.playing = game.id;
    this.#save();
    if (before && before.id !== game.id && !before.moves.length) this.#library.delete(before.id);
  }

  #save() {
    this.#library.save({ ...this.#game, settings: this.#settings.value });
  }

  #offerGames() {
    const { playing } = this.#library;
    const played = this.#library.list().filter((game) => game.settings);
    offer(
      this.#games,
      played.map(({ id, label }) => [id, label]),
    );
    this.#games.value = playing;
  }

  #draw(animate) {
    const { boards, legal, over, winner } = this.#view;
    const [{ sides }, { side, moves }] = [this.#players, this.#game];
    const mine = this.#usersTurn && !over;
    const position = { board: boards.at(-1), last: moves.at(-1), legal: mine ? legal : null };
    this.#board.show({ ...position, animate, side });
    const ending = () =>
      winner === null
        ? "The game is drawn"
        : `${winner === side ? "You win" : "You lose"}${WORDS.ending(sides[1 - winner])}`;
    const turn = () => (mine ? WORDS.prompt(this.#view) : `${sides[1 - side]} is thinking`);
    put(this.#prompt, over ? ending() : turn());
    this.#prompt.classList.toggle("waiting", !over && !mine);
    this.#prompt.classList.toggle("won", winner === side);
    put(this.#problem);
    this.#analysisCard.show(null, WORDS.hint);
    this.#hintButton.disabled = !mine;
    this.#undoButton.disabled = this.#beforeUsersMove < 0;
    this.#downloadButton.disabled = !moves.length;
    listMoves(this.#list, this.#view);
  }

  async #hint() {
    if (this.#hintButton.disabled || !this.#game) return;
    const [{ signal }, { moves }] = [this.#requests, this.#game];
    this.#hintButton.disabled = true;
    this.#analysisCard.show(null, "Thinking…");
    const player = this.#players.versions.length ? "latest" : this.#players.baseline.kind;
    // This is not cancelled if the user moves first, since that would end the search's process.
    const [analysis, note] = await this.#shell.ask("analyze", { moves, player }).then(
      (found) => [found],
      (error) => [null, error.message],
    );
    if (signal.aborted) return;
    this.#analysisCard.show(analysis, note);
    this.#hintButton.disabled = false;
  }
}

export async function mount(page, shell) {
  const players = await shell.ask("players");
  new Play(page, shell, players, await openLibrary(shell));
}
