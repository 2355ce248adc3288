// The squares of a board: a grid of buttons, under one drawing in which a square is one unit wide.

import { html, put, svg } from "/shell/dom.js";

export class Squares {
  element = html("div", { class: "board" });
  buttons = [];
  #layout;
  #turned = false;
  #layers;
  #onclick;

  /** `layers` are the groups of the drawing, and `onclick` is given a square's number. */
  constructor(layers, onclick) {
    [this.#layers, this.#onclick] = [layers, onclick];
  }

  /** Makes the squares. `files` label the columns and `ranks` the rows, where there are any. */
  build(layout) {
    const { rows, columns, files, ranks } = (this.#layout = layout);
    const [leftmost, lowest] = this.#turned ? [columns - 1, 0] : [0, rows - 1];
    this.buttons = Array.from({ length: rows * columns }, (_, square) => {
      const [column, row] = [square % columns, Math.floor(square / columns)];
      const [file, rank] = [files[column], ranks[row]];
      return html(
        "button",
        {
          class: (row + column) % 2 ? "square dark" : "square",
          "data-square": rank ? file + rank : `row ${row + 1}, column ${column + 1}`,
          onclick: () => this.#onclick(square),
        },
        column === leftmost && rank && html("span", { class: "rank" }, rank),
        row === lowest && file && html("span", { class: "file" }, file),
      );
    });
    this.element.style.setProperty("--rows", rows);
    this.element.style.setProperty("--columns", columns);
    const drawing = svg("svg", { viewBox: `0 0 ${columns} ${rows}` }, this.#layers);
    put(this.element, this.#turned ? this.buttons.toReversed() : this.buttons, drawing);
  }

  /** Turns the board by half a turn, or back. The squares keep their numbers. */
  turn(turned) {
    if (turned === this.#turned) return;
    this.#turned = turned;
    this.build(this.#layout);
  }

  /** Marks the `legal` and the `last` squares, and names what each holds for a screen reader. */
  update(legal, last, contents) {
    this.buttons.forEach((button, square) => {
      button.classList.toggle("legal", legal.includes(square));
      button.classList.toggle("last", last.includes(square));
      button.tabIndex = legal.includes(square) ? 0 : -1;
      button.ariaLabel = `${button.dataset.square}, ${contents[square]}`;
    });
  }

  centre(square) {
    const place = this.#turned ? this.buttons.length - 1 - square : square;
    return [(place % this.#layout.columns) + 0.5, Math.floor(place / this.#layout.columns) + 0.5];
  }

  /** Places a shape that is drawn around the origin on a square. */
  at(square, shape) {
    return svg("g", { transform: `translate(${this.centre(square)})` }, shape);
  }
}

export const mayAnimate = () => !matchMedia("(prefers-reduced-motion: reduce)").matches;
