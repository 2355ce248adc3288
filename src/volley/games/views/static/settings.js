// The Play tab's choices: the opponent, its strength, and the user's side.

import { html, offer } from "/shell/dom.js";
import { whole } from "/shell/format.js";
import { field, playerChoices } from "./panel.js";

export class PlaySettings {
  #players;
  #opponent = html("select", { onchange: () => this.offer(this.#players) });
  #strength = html("select");
  #side = html("select");

  constructor(players, onchange) {
    this.element = html(
      "div",
      { class: "controls", onchange },
      field("Opponent", this.#opponent),
      field("Strength", this.#strength),
      field("You play", this.#side),
    );
    offer(this.#side, [...[`${players.sides[0]}, who starts`, players.sides[1]].entries()]);
    this.offer(players);
    this.#strength.value = "Casual";
  }

  get value() {
    const [opponent, strength] = [this.#opponent.value, this.#strength.value];
    return { opponent, strength, side: Number(this.#side.value) };
  }

  /** Restores earlier choices. An opponent that the run no longer keeps is left as it is. */
  set value({ opponent, strength, side }) {
    const kept = [...this.#opponent.options].some((option) => option.value === opponent);
    if (kept) this.#opponent.value = opponent;
    this.offer(this.#players);
    [this.#strength.value, this.#side.value] = [strength, side];
  }

  get opponentName() {
    return `${this.#opponent.selectedOptions[0].text}, ${this.#strength.value}`;
  }

  /** Offers the run's present players, and the strengths of the one that is chosen. */
  offer(players) {
    const { versions, net_budgets: netBudgets, baseline } = (this.#players = players);
    offer(this.#opponent, playerChoices(versions, baseline));
    const net = { budgets: netBudgets, unit: "simulations" };
    const { budgets, unit } = this.#opponent.value === baseline.kind ? baseline : net;
    const words = (budget) =>
      budget.endsWith("s") ? `${parseFloat(budget)} seconds a move` : `${whole(budget)} ${unit}`;
    const choice = ([name, budget]) => [name, `${name}: ${words(budget)}`];
    offer(this.#strength, Object.entries(budgets).map(choice));
  }
}
