// The board of a game in which each square is empty or holds a stone, and one click is a move.

import { put, svg } from "/shell/dom.js";
import { MoveButtons } from "./move_buttons.js";
import { Squares, mayAnimate } from "./squares.js";

const GROW_MS = 220;

export class GridBoard {
  #layout;
  #events;
  #cells = [];
  #moves = new Map(); // the legal move that a click on each square plays
  #stones = svg("g");
  #hint = svg("g", { class: "hint" });
  #squares = new Squares([this.#stones, this.#hint], (square) => this.#click(square));
  #choices = new MoveButtons((move) => this.#play(move));
  element = this.#squares.element;
  buttons = this.#choices.element;

  constructor(layout, sides, events) {
    [this.#layout, this.#events] = [{ ...layout, contents: ["empty", ...sides] }, events];
    this.element.classList.add("stones");
    this.#squares.build(layout);
  }

  show({ board, legal = null, animate = false, side = null }) {
    this.#squares.turn(side !== null && this.#layout.bottom_side === 1 - side);
    const [before, cells] = [this.#cells, board.grid.flat()];
    this.#cells = cells;
    const stone = (cell, square) => {
      const shape = svg("circle", { class: `stone side-${cell - 1}`, r: 0.4 });
      if (animate && cell !== before[square] && mayAnimate()) {
        shape.animate({ transform: ["scale(0.3)", "none"] }, GROW_MS);
      }
      return this.#squares.at(square, shape);
    };
    put(
      this.#stones,
      cells.map((cell, square) => cell > 0 && stone(cell, square)),
    );

    const placed = (legal ?? []).filter(({ square }) => square !== null);
    this.#moves = new Map(placed.map(({ square, move }) => [this.#target(square), move]));
    const squares = placed.map(({ square }) => square);
    const contents = cells.map((cell) => this.#layout.contents[cell]);
    this.#squares.update(squares, [board.last_square], contents);
    this.#squares.buttons.forEach((button, square) =>
      button.classList.toggle("playable", this.#moves.has(this.#target(square))),
    );
    // Where any empty square may be played, a mark on each would say nothing.
    const open = cells.every((cell, square) => (cell === 0) === squares.includes(square));
    this.element.classList.toggle("restricted", !open);
    this.#choices.show((legal ?? []).filter(({ square }) => square === null));
    this.mark({});
  }

  mark({ best }) {
    const ring = svg("circle", { class: "ring", r: 0.3 });
    put(this.#hint, best?.square != null && this.#squares.at(best.square, ring));
    this.#choices.mark(best);
  }

  release() {
    return false;
  }

  /** Returns what a click on a square chooses: the square itself, or its column. */
  #target(square) {
    return this.#layout.by_column ? square % this.#layout.columns : square;
  }

  #click(square) {
    const move = this.#moves.get(this.#target(square));
    if (move) this.#play(move);
  }

  #play(move) {
    this.#moves.clear();
    this.#choices.show([]);
    this.#events.onmove(move);
  }
}
