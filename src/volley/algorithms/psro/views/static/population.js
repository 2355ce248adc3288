// The Population tab shows each side's mixture, payoffs and clusters, beside the selected policy.

import { Chart } from "/shell/chart.js";
import { html, put, stylesheet } from "/shell/dom.js";
import { runColor, whole } from "/shell/format.js";
import { Drafts } from "./drafts.js";
import { EditList } from "./edits.js";
import { PolicyPanel } from "./policy.js";
import { sideCards } from "./side_cards.js";

await stylesheet(import.meta.resolve("./population.css"));

const REFRESH_MS = 5000;
const WAITING_MS = 1500; // It refreshes sooner while an edit waits.

class Population {
  #page;
  #ask;
  #memory; // The key under which the selected policy outlasts a reload.
  #drafts;
  #panel;
  #overview = null;
  #notices = []; // The server's: edits that wait, and verdicts that came later.
  #verdict = null; // That of the last edit, if it came at once.
  #timer = null;
  #latestRefresh = null; // This token identifies the last request for the population.
  #summary = html("p", { class: "muted summary" });
  #problem = html("p", { class: "problem" });
  #chart = new Chart({ title: "Exploitability by round", fromZero: true });
  #sides = html("div", { class: "stack" });
  #edits = new EditList(
    (name) => this.#select(name),
    (notice) => this.#dismiss(notice),
  );

  constructor(page, { id, ask }, storedDrafts) {
    [this.#page, this.#ask, this.#memory] = [page, ask, `volley/${id}/policy`];
    this.#drafts = new Drafts({ id, ask }, storedDrafts, () => this.#drawEdits());
    this.#panel = new PolicyPanel(ask, this.#drafts, this.#edits.element, (notice) =>
      this.#afterEdit(notice),
    );
    const overview = [this.#problem, this.#summary, this.#chart.element, this.#sides];
    const left = html("div", { class: "stack" }, this.#drafts.warning, overview);
    put(page, html("div", { class: "population" }, left, this.#panel.element));
    this.#refresh();
  }

  async #refresh() {
    clearTimeout(this.#timer);
    const refresh = (this.#latestRefresh = Symbol());
    if (!this.#overview || (this.#page.isConnected && !document.hidden)) {
      const fresh = await this.#ask("population").catch((error) => error);
      if (refresh !== this.#latestRefresh) return;
      put(this.#problem, fresh.message);
      if (fresh.sides) this.#receive(fresh);
    }
    const waiting = this.#notices.some(({ state }) => state === "waiting");
    this.#timer = setTimeout(() => this.#refresh(), waiting ? WAITING_MS : REFRESH_MS);
  }

  #receive({ edits, ...overview }) {
    this.#notices = edits;
    for (const { name, source } of edits) if (name) this.#drafts.forget(source);
    this.#drawEdits();
    if (JSON.stringify(overview) === JSON.stringify(this.#overview)) return;
    this.#overview = overview;
    this.#panel.offerPeers(overview.sides);
    if (this.#panel.name) this.#draw();
    else this.#select(sessionStorage.getItem(this.#memory));
  }

  async #afterEdit(notice) {
    this.#verdict = notice.state === "done" ? notice : null;
    if (notice.name) this.#drafts.forget(notice.source);
    await this.#refresh();
    if (this.#verdict) this.#select(notice.name || this.#panel.name);
  }

  async #dismiss({ ticket }) {
    try {
      if (ticket) await this.#ask("dismiss", { ticket });
      else this.#verdict = null;
      await this.#refresh();
    } catch (error) {
      put(this.#problem, error.message);
    }
  }

  /** Shows a policy, or the heaviest one if that has gone and has no draft. */
  #select(wanted) {
    const { sides } = this.#overview;
    const names = sides.flatMap(({ policies }) => policies.map(({ name }) => name));
    const name = names.includes(wanted) || this.#drafts.get(wanted) ? wanted : names[0];
    sessionStorage.setItem(this.#memory, name);
    this.#panel.show(name, sides);
    this.#draw();
  }

  #drawEdits() {
    this.#edits.show([this.#verdict, ...this.#notices].filter(Boolean), this.#drafts.names);
  }

  #draw() {
    const { game, exact, made_by: madeBy, solver, rounds, sides, nash_conv: now } = this.#overview;
    const measure = exact
      ? `the exact nash_conv, which is now ${Math.abs(now).toFixed(4)}`
      : "a lower bound on exploitability: what each round's best policies gained";
    put(
      this.#summary,
      `${game}, ${solver} solver. Policies: ${madeBy}. The chart shows ${measure}.`,
    );
    const measured = rounds.filter(({ exploitability }) => exploitability !== null);
    const [x, y] = ["round", "exploitability"].map((key) => measured.map((round) => round[key]));
    this.#chart.draw([{ name: game, color: runColor(0), x, y }], { format: whole });
    const boxes = () => [...this.#sides.querySelectorAll(".scroll")];
    const scrolled = boxes().map(({ scrollLeft, scrollTop }) => [scrollLeft, scrollTop]);
    const select = (name) => {
      this.#select(name);
      this.#panel.element.scrollIntoView({ block: "nearest" });
    };
    put(
      this.#sides,
      sides.map((side) => sideCards(side, exact, this.#panel.name, select)),
    );
    boxes().forEach((box, at) => box.scrollTo(...(scrolled[at] ?? [0, 0])));
  }
}

export async function mount(page, shell) {
  new Population(page, shell, await shell.ask("drafts"));
}
