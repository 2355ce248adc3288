// The panel for one policy. It edits, blends and removes it, and shows how often each rule fires.

import { html, offer, put } from "/shell/dom.js";
import { whole } from "/shell/format.js";
import { CodeEditor } from "./code_editor.js";
import { barCell, button, card, cell, errorNote, note, table, wideCell } from "./parts.js";
import { WhatIf } from "./what_if.js";

export class PolicyPanel {
  name = "";
  element = html("div", { class: "stack" });
  #ask;
  #drafts;
  #editList;
  #onchange;
  #other = html("select", { "aria-label": "Other policy" });

  /** `editList` is shown under the editor, and `onchange` is given the notice of each edit. */
  constructor(ask, drafts, editList, onchange) {
    [this.#ask, this.#drafts, this.#editList, this.#onchange] = [ask, drafts, editList, onchange];
  }

  /** Shows a policy, which may have left the population if it has a draft. */
  async show(name, sides) {
    this.name = name;
    const side = this.offerPeers(sides);
    try {
      const kept = !side && this.#drafts.get(name)?.policy;
      const policy = kept || (await this.#ask("policy", { name }));
      if (this.name !== name) return;
      const text = this.#drafts.get(name)?.text ?? policy.member.source;
      const whatIf = new WhatIf(this.#ask, policy, text);
      const editor = this.#editor(policy, text, whatIf);
      const rules = kept ? note(`${name} has left the population.`) : this.#rules(name);
      put(this.element, editor, this.#editList, whatIf.element, rules);
    } catch (error) {
      put(this.element, errorNote(error));
    }
  }

  /** Lists the policies that this one can be blended with, and returns its side if it has one. */
  offerPeers(sides) {
    const side = sides.find(({ policies }) => policies.some(({ name }) => name === this.name));
    const others = (side?.policies ?? []).filter(({ name }) => name !== this.name);
    const names = others.map(({ name }) => name);
    // An order by weight would change with each round, and close the open list.
    names.sort((one, other) => one.slice(1) - other.slice(1));
    offer(
      this.#other,
      names.map((name) => [name, name]),
    );
    return side;
  }

  #editor(policy, text, whatIf) {
    const { name, source, origin, round, audit } = policy.member;
    const outcome = html("div", { role: "status" });
    let problem = this.#drafts.get(name)?.problem ?? "";

    const keep = () => {
      revert.disabled = code.value === source;
      this.#drafts.set(name, revert.disabled ? null : { policy, text: code.value, problem });
    };
    const report = (message) => {
      problem = message;
      put(outcome, html("p", { class: "problem" }, problem || null));
      code.markLine(Number(problem.match(/\bline (\d+)/)?.[1]));
      keep();
    };
    const code = new CodeEditor(text, () => {
      keep();
      whatIf.setSource(code.value);
    });
    const revert = button("Revert", () => {
      code.replace(source);
      report("");
    });

    const submit = async (handler, values) => {
      buttons.disabled = true;
      put(outcome, note(handler === "remove" ? "Removing it…" : "Scoring it…"));
      const refusal = (error) => ({ state: "refused", text: error.message });
      const notice = await this.#ask(handler, values).catch(refusal);
      buttons.disabled = false;
      report(notice.state === "refused" ? notice.text : "");
      if (notice.state !== "refused") await this.#onchange(notice);
    };
    const other = this.#other;
    const share = html("input", { "aria-label": "Share", type: "number", value: 50 });
    const add = () => submit("add", { side: policy.side, source: code.value, parent: name });
    const blend = () => submit("blend", { name, other: other.value, share: share.value / 100 });
    const buttons = html(
      "fieldset",
      { class: "controls" },
      button("Score as a new policy", add, { class: "primary" }),
      revert,
      policy.removable && button("Remove", () => submit("remove", { name })),
      other.length > 0 &&
        html("div", { class: "controls" }, button("Blend with", blend), share, "% of", other),
    );
    report(problem);
    return card(
      `${name}: ${origin}, round ${round}`,
      policy.comparison && html("p", { class: "comparison" }, policy.comparison),
      html("p", { class: "problem" }, audit.error || null),
      code.element,
      outcome,
      buttons,
    );
  }

  #rules(name) {
    const list = html("div", { class: "stack" }, note("Counting…"));
    const show = ({ rules, decisions, matches }) => {
      const row = ({ line, when, then, fired }) => {
        const share = fired / decisions;
        const rule = wideCell(`${when ? `if ${when}` : "otherwise"}: ${then}`);
        return html("tr", {}, cell(line), barCell(share, `${(100 * share).toFixed(1)}%`), rule);
      };
      const counted = `${whole(decisions)} decisions in ${whole(matches)} matches with the mixture`;
      put(list, note(counted), table(["Line", "Fired", "Rule"], rules.map(row)));
    };
    this.#ask("rules", { name }).then(show, (error) => put(list, errorNote(error)));
    return card(`Rules of ${name}`, list);
  }
}
