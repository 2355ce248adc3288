// Shows a position's analysis: the win chance and the best moves, with marks on the board.

import { html, put } from "/shell/dom.js";
import { percent, whole } from "/shell/format.js";

export class AnalysisCard {
  #board;
  #sides;
  #analysis = null;
  #better = null;
  #territory = html("input", { type: "checkbox", checked: true, onchange: () => this.#mark() });
  #meter = html("i");
  #chances = html("div", { class: "chances" });
  #best = html("ol", { class: "best", onpointerleave: () => this.#mark() });

  constructor(board, sides, ...controls) {
    [this.#board, this.#sides] = [board, sides];
    const territory = board.hasTerritory && html("label", {}, this.#territory, "Territory");
    this.element = html(
      "div",
      { class: "card insight" },
      html("div", { class: "row" }, controls, territory),
      html("div", {}, this.#chances, html("div", { class: "meter" }, this.#meter)),
      this.#best,
    );
    this.show(null);
  }

  /** Shows an analysis, or `note` if there is none. The board shows the `better` move, if given. */
  show(analysis, note = "", better = null) {
    [this.#analysis, this.#better] = [analysis, better];
    this.element.classList.toggle("blank", !analysis);
    const chance = (side, share) =>
      html("span", {}, `${side} `, analysis && html("b", {}, percent(share)));
    const first = analysis?.first_wins;
    const verdict = first === 0.5 ? "proven draw" : "proven";
    const proven = analysis?.proven && html("span", { class: "muted" }, verdict);
    put(this.#chances, chance(this.#sides[0], first), proven, chance(this.#sides[1], 1 - first));
    if (analysis) this.#meter.style.width = percent(first);
    const choice = ({ text, win_chance: chance, visits }, index) => {
      const mark = () => this.#mark(index);
      const parts = [
        html("code", {}, text),
        html(
          "span",
          { class: "muted" },
          visits > 1 && `${whole(visits)} visits · `,
          `wins ${percent(chance)}`,
        ),
      ];
      return html("li", { tabindex: 0, onpointerenter: mark, onfocus: mark }, parts);
    };
    put(this.#best, analysis ? analysis.best.map(choice) : html("p", { class: "muted" }, note));
    this.#mark();
  }

  /** Shows one of the best moves on the board, or at -1 what should have been played before. */
  #mark(index = this.#better ? -1 : 0) {
    [...this.#best.children].forEach((item, at) => item.classList.toggle("marked", at === index));
    this.#board.mark({
      best: this.#analysis?.best[index] ?? this.#better,
      territory: this.#territory.checked ? this.#analysis?.territory : [],
    });
  }
}
