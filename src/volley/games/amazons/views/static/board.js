// The board of Amazons, which takes the place of the shared board.js and has the same interface.
// The legal moves come from the server, as a tree of squares.

import { put, stylesheet, svg } from "/shell/dom.js";
import { Squares, mayAnimate } from "./squares.js";

await stylesheet(import.meta.resolve("./amazons.css"));

const PROMPTS = ["Your move: choose an amazon", "Choose where it goes", "Shoot its arrow"];
const PIECES = { W: "white amazon", B: "black amazon", x: "arrow", ".": "empty" };
const CROWN = "M-.2 .13-.24-.13-.1-.01 0-.21 .1-.01 .24-.13 .2 .13ZM-.2 .17H.2V.22H-.2Z";
const FLAME =
  "M.02-.25C.05-.12.18-.06.18.07A.18.18 0 0 1-.18.07C-.18 0-.14-.05-.1-.09" +
  "-.09-.04-.07-.01-.04 0-.07-.1-.04-.19.02-.25Z";
const SLIDE_MS = 220;

function piece(cell) {
  if (cell === "x") {
    const block = svg("rect", { x: -0.35, y: -0.35, width: 0.7, height: 0.7, rx: 0.12 });
    return svg("g", { class: "arrow" }, block, svg("path", { d: FLAME }));
  }
  const parts = [svg("circle", { r: 0.39 }), svg("path", { d: CROWN })];
  return svg("g", { class: PIECES[cell] }, parts);
}

export const makeBoard = ({ layout }, events = {}) => new Board(layout.size, events);

export const WORDS = {
  prompt: () => PROMPTS[0],
  ending: (loser) => `: ${loser} cannot move`,
  hint: "A hint shows the win chance, the best moves and who is likely to own each square.",
  record: "d1-d7/g7 …, or SGF, GGF, Olympiad or contest notation",
};

class Board {
  #events;
  #position = { cells: "", last: null, legal: null };
  #picked = []; // the amazon, then its destination
  #marks = {};
  #layers = { territory: svg("g"), hint: svg("g", { class: "hint" }), pieces: svg("g") };
  #squares = new Squares(Object.values(this.#layers), (square) => this.#click(square));
  element = this.#squares.element;
  hasTerritory = true;

  /** `onprompt` is told what to ask for after each click, and `onmove` the whole move. */
  constructor(size, events) {
    this.#events = events;
    this.element.addEventListener("keydown", (event) => event.key === "Escape" && this.release());
    this.#buildSquares(size);
  }

  #buildSquares(size) {
    const ranks = Array.from({ length: size }, (_, row) => size - row);
    this.#squares.build({ rows: size, columns: size, files: "abcdefghij", ranks });
  }

  /** Shows a position. `last` is the move that led to it, and `legal` lets the user move. */
  show({ board: cells, last = null, legal = null, animate = false, side = null }) {
    this.#squares.turn(side === 1);
    if (cells.length !== this.#squares.buttons.length) this.#buildSquares(Math.sqrt(cells.length));
    this.#position = { cells, last, legal };
    this.#picked = [];
    this.#marks = {};
    this.#draw(animate ? last : null);
  }

  /** Draws a suggested move, and each square's likely owner, from -1 for Black to 1 for White. */
  mark(marks) {
    this.#marks = marks;
    this.#drawMarks();
  }

  /** Cancels a move that was begun, and returns whether there was one. */
  release() {
    const held = this.#picked.length > 0 && this.#position.legal !== null;
    if (held) this.#pick([]);
    return held;
  }

  #choices() {
    const next = this.#picked.reduce((tree, square) => tree?.[square], this.#position.legal);
    return Array.isArray(next) ? next : Object.keys(next ?? {}).map(Number);
  }

  #click(square) {
    const legal = this.#position.legal;
    if (!legal) return;
    if (!this.#choices().includes(square)) {
      // Another amazon is taken up at once. Any other square takes back one click.
      const another = square in legal && square !== this.#picked[0];
      this.#pick(another ? [square] : this.#picked.slice(0, -1));
    } else if (this.#picked.length < 2) {
      this.#pick([...this.#picked, square]);
    } else {
      this.#position.legal = null;
      this.#events.onmove([...this.#picked, square]);
    }
  }

  #pick(squares) {
    this.#picked = squares;
    this.#draw(squares.length === 2 ? squares : null);
    this.#events.onprompt(PROMPTS[squares.length]);
  }

  #cells() {
    const cells = [...this.#position.cells];
    const [from, to] = this.#picked;
    if (to !== undefined) [cells[from], cells[to]] = [cells[to], cells[from]];
    return cells;
  }

  #draw(moving) {
    const [cells, choices] = [this.#cells(), this.#choices()];
    this.element.dataset.step = ["amazon", "destination", "arrow"][this.#picked.length];
    const contents = cells.map((cell) => PIECES[cell]);
    this.#squares.update(choices, this.#position.last ?? [], contents);
    this.#squares.buttons.forEach((button, square) =>
      button.classList.toggle("picked", square === this.#picked.at(-1)),
    );
    const shapes = cells.map((cell) => cell !== "." && piece(cell));
    put(
      this.#layers.pieces,
      shapes.map((shape, square) => shape && this.#squares.at(square, shape)),
    );
    this.#drawMarks();
    if (moving && mayAnimate()) {
      moving.slice(1).forEach((to, leg) => this.#slide(shapes[to], moving[leg], to, leg));
    }
  }

  /** Animates one leg of a move: the amazon is the first, and its arrow the second. */
  #slide(shape, from, to, leg) {
    const [[x0, y0], [x1, y1]] = [this.#squares.centre(from), this.#squares.centre(to)];
    const start = `translate(${x0 - x1}px, ${y0 - y1}px) scale(${leg ? 0 : 1})`;
    const timing = {
      duration: SLIDE_MS,
      delay: leg * SLIDE_MS,
      easing: "ease-out",
      fill: "backwards",
    };
    shape.animate({ transform: [start, "none"] }, timing);
  }

  #drawMarks() {
    const { best, territory = [] } = this.#marks;
    const move = best?.move;
    const cells = this.#cells();
    const plot = (owner, square) => {
      const side = 0.5 * Math.abs(owner);
      const box = { x: -side / 2, y: -side / 2, width: side, height: side, rx: 0.04 };
      const shape = svg("rect", { class: `plot-${owner > 0 ? "white" : "black"}`, ...box });
      return cells[square] === "." && side > 0.06 && this.#squares.at(square, shape);
    };
    put(this.#layers.territory, this.#picked.length === 0 && territory.map(plot));
    if (!move) return put(this.#layers.hint);
    const [from, to, arrow] = move.map((square) => this.#squares.centre(square));
    put(
      this.#layers.hint,
      svg("path", { d: `M${from}L${to}` }),
      svg("path", { class: "shot", d: `M${to}L${arrow}` }),
      this.#squares.at(move[1], svg("circle", { r: 0.2 })),
      this.#squares.at(move[2], svg("circle", { class: "shot", r: 0.3 })),
    );
  }
}
