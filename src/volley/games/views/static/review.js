// The Review tab: steps through a game, while its positions are analysed one after another.

import { Chart } from "/shell/chart.js";
import { html, offer, put } from "/shell/dom.js";
import { percent } from "/shell/format.js";
import { AnalysisCard } from "./analysis.js";
import { Assessment } from "./assessment.js";
import { makeBoard } from "./board.js";
import { openLibrary } from "./library.js";
import { button, field, layout, listMoves, playerChoices } from "./panel.js";
import { GamePicker } from "./picker.js";

const STEPS = [
  { keys: ["Home"], name: "Start", sign: "«", by: -Infinity },
  { keys: ["ArrowLeft", "ArrowUp"], name: "Back", sign: "‹", by: -1 },
  { keys: ["ArrowRight", "ArrowDown"], name: "Forward", sign: "›", by: 1 },
  { keys: ["End"], name: "End", sign: "»", by: Infinity },
];

const points = (cost) => `${Math.round(100 * cost)} points`;

function legend(marks) {
  const entry = ({ sign, meaning, cost }) => [
    html("b", {}, sign),
    ` ${meaning}, ${points(cost)}. `,
  ];
  return html("p", { class: "marks note muted" }, "Win chance lost: ", marks.map(entry));
}

class Review {
  #ask;
  #page;
  #marks;
  #board;
  #analysisCard;
  #picker;
  #chart;
  #game = { moves: [] };
  #view = null; // How the server presents that game.
  #assessment = null;
  #latestLoad = null; // This token identifies the last game that was asked for.
  #at = 0;
  #working = false;
  #analyzer = html("select", { onchange: () => this.#load(this.#game, this.#at) });
  #counter = html("b", { class: "counter", role: "status" });
  #verdict = html("p", { class: "verdict", role: "status" });
  #list = html("div", { class: "card moves" });

  constructor(page, shell, players, library) {
    [this.#page, this.#ask, this.#marks] = [page, shell.ask, players.marks];
    const { sides } = players;
    this.#board = makeBoard(players);
    this.#chart = new Chart({
      title: `${sides[0]}'s win chance`,
      format: percent,
      range: [0, 1],
      onpick: (move) => this.#step(Math.round(move)),
    });
    const steps = STEPS.map(({ name, sign, by }) =>
      button(sign, () => this.#step(this.#at + by), { "aria-label": name, title: name }),
    );
    const stepper = html("div", { class: "stepper" }, steps.toSpliced(2, 0, this.#counter));
    this.#analysisCard = new AnalysisCard(this.#board, sides, stepper);
    this.#analysisCard.element.append(this.#verdict);
    const choice = field("Judged by", this.#analyzer);
    this.#picker = new GamePicker(shell, library, (game) => this.#load(game), choice);
    const cards = [this.#picker, this.#analysisCard, this.#chart].map((card) => card.element);
    put(page, layout(this.#board, sides, cards, this.#list, legend(players.marks)));
    page.classList.add("review");

    addEventListener("keydown", (event) => this.#press(event));
    page.addEventListener("shown", () => {
      this.#picker.refresh();
      this.#assess();
    });
    this.#load(this.#game);
    this.#picker.start();
  }

  /** Steps by a key. That holds in a select too, which keeps the focus once it has been used. */
  #press(event) {
    const step = STEPS.find(({ keys }) => keys.includes(event.key));
    if (!step || !this.#page.isConnected || event.altKey || event.target.matches("textarea"))
      return;
    event.preventDefault();
    this.#step(this.#at + step.by);
  }

  async #load(game, at = 0) {
    const load = (this.#latestLoad = Symbol());
    try {
      const asked = this.#ask("game", { moves: game.moves, start: game.start });
      const [view, players] = await Promise.all([asked, this.#ask("players")]);
      if (load !== this.#latestLoad) return;
      const versions = view.fits_net ? players.versions : [];
      // A select that had only one option holds no choice of the user's.
      if (versions.length && this.#analyzer.length === 1) this.#analyzer.value = "";
      offer(this.#analyzer, playerChoices(versions, players.baseline));
      [this.#game, this.#view] = [game, view];
      this.#assessment = new Assessment(this.#ask, game, view, this.#analyzer.value, this.#marks);
      this.#step(at);
    } catch (error) {
      this.#picker.showError(error.message);
    }
  }

  #step(to) {
    if (!this.#view) return;
    const [{ moves, side }, { boards }] = [this.#game, this.#view];
    const at = Math.max(0, Math.min(moves.length, to));
    this.#board.show({
      board: boards[at],
      last: moves[at - 1],
      animate: at === this.#at + 1,
      side,
    });
    this.#at = at;
    this.#assessment.problem = null;
    put(this.#counter, `${at} / ${moves.length}`);
    this.#drawAnalysis();
    this.#drawChartAndMoves();
    this.#assess();
  }

  /** Returns what is known of the position on the board, and of the move that led to it. */
  #findings() {
    const { judgements, problem } = this.#assessment;
    return [this.#assessment.analysisAt(this.#at), judgements[this.#at - 1], problem];
  }

  #drawAnalysis() {
    const [analysis, judged, problem] = this.#findings();
    const better = judged?.mark ? judged.before.best[0] : null;
    this.#analysisCard.show(analysis, problem ?? "Thinking…", better);
    const played = this.#view.texts[this.#at - 1];
    put(
      this.#verdict,
      judged?.problem && `${played} could not be judged. ${judged.problem}`,
      better && [html("code", {}, played), html("b", {}, judged.mark)],
      better && [` lost ${points(judged.cost)}. Better was `, html("code", {}, better.text), "."],
    );
  }

  #drawChartAndMoves() {
    const [{ boards, texts }, assessment] = [this.#view, this.#assessment];
    const y = boards.map((_, index) => assessment.analysisAt(index)?.first_wins ?? null);
    const line = { color: "var(--accent)", x: [...y.keys()], y };
    this.#chart.draw([line], { format: String, end: texts.length, at: this.#at });
    const flags = texts.map((_, index) => assessment.judgements[index]?.mark || undefined);
    listMoves(this.#list, this.#view, { at: this.#at, flags, onpick: (at) => this.#step(at) });
    this.#list.ariaBusy = !assessment.done;
  }

  /** Does one search at a time, while this tab is shown. */
  async #assess() {
    if (this.#working || !this.#view) return;
    this.#working = true;
    while (this.#page.isConnected && !this.#assessment.problem && !this.#assessment.done) {
      const known = this.#findings();
      await this.#assessment.advance(this.#at);
      if (this.#findings().some((found, index) => found !== known[index])) this.#drawAnalysis();
      this.#drawChartAndMoves();
    }
    this.#working = false;
  }
}

export async function mount(page, shell) {
  const players = await shell.ask("players");
  new Review(page, shell, players, await openLibrary(shell));
}
