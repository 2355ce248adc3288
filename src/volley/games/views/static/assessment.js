// Gathers what one player thinks of one game: each position's analysis, and each move's mark.

export class Assessment {
  analyses = []; // There is one before each move, and one after the last.
  judgements = []; // Only a move that looked like a mistake has one, from a deeper search.
  problem = null;
  #ask;
  #game;
  #view;
  #player;
  #leastCost;

  /** `view` is how the server presents the `game`, and `marks` say what a mistake is. */
  constructor(ask, game, view, player, marks) {
    [this.#ask, this.#game, this.#view, this.#player] = [ask, game, view, player];
    this.#leastCost = marks[0].cost;
  }

  /** Returns the analysis of the position after `at` moves: the deeper one, if there are two. */
  analysisAt(at) {
    return this.judgements[at]?.before ?? this.analyses[at];
  }

  get done() {
    return !this.#nextRequest(0);
  }

  /** Does one more search, at or next to position `at` if one is due there. */
  async advance(at) {
    const { handler, results, index, length } = this.#nextRequest(at);
    const { moves, start } = this.#game;
    const values = { moves: moves.slice(0, length), start, player: this.#player };
    try {
      results[index] = await this.#ask(handler, values);
    } catch (error) {
      // A search that is too slow for the server would fail again, and hold up all later ones.
      if (handler === "judge") results[index] = { mark: "", problem: error.message };
      else this.problem = error.message;
    }
  }

  #nextRequest(at) {
    const { boards, texts } = this.#view;
    const analyze = (index) =>
      index >= 0 &&
      !this.analyses[index] && { handler: "analyze", results: this.analyses, index, length: index };
    const judge = (index) =>
      !this.judgements[index] &&
      this.#looksWrong(index) && {
        handler: "judge",
        results: this.judgements,
        index,
        length: index + 1,
      };
    const nearby = [analyze(at), analyze(at - 1), judge(at - 1)];
    const others = [...[...boards.keys()].map(analyze), ...[...texts.keys()].map(judge)];
    return [...nearby, ...others].find(Boolean);
  }

  #looksWrong(index) {
    const [before, after] = [this.analyses[index], this.analyses[index + 1]];
    if (!before || !after || `${before.best[0].move}` === `${this.#game.moves[index]}`)
      return false;
    const sign = this.#view.movers[index] ? -1 : 1;
    return sign * (before.first_wins - after.first_wins) >= this.#leastCost;
  }
}
