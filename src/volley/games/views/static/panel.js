// The parts that Play and Review both have beside the board.

import { html, put, stylesheet } from "/shell/dom.js";

await Promise.all(
  ["./board.css", "./panel.css"].map((name) => stylesheet(import.meta.resolve(name))),
);

export const field = (label, ...controls) =>
  html("label", { class: "field" }, html("span", { class: "muted" }, label), controls);

export const button = (label, onclick, attributes = {}) =>
  html("button", { onclick, ...attributes }, label);

const COLORS = new Map([
  ["black", "#252a33"],
  ["white", "#fffdf8"],
  ["red", "#d43d2f"],
  ["yellow", "#f7c928"],
  ["blue", "#2f6fde"],
  ["green", "#1d9a5b"],
]);

/** Lays out a tab. Sides that are named after colours get those, and others black and white. */
export function layout(board, sides, ...parts) {
  const named = sides.map((side) => COLORS.get(side.toLowerCase()));
  const [first, second] = named.every(Boolean) ? named : COLORS.values();
  const style = `--color-0: ${first}; --color-1: ${second}`;
  return html("div", { class: "table", style }, board.element, html("aside", {}, parts));
}

/** Returns the players for a select. The latest net and the best follow a live run. */
export const playerChoices = (versions, baseline) => [
  ...Object.entries(versions.length ? { latest: "Latest net", best: "Best net" } : {}),
  [baseline.kind, baseline.title],
  ...versions.toReversed().map((version) => [version, `Net version ${version}`]),
];

/**
 * Lists a game's moves in a column for each side, and keeps the `at`-th in sight.
 * `flags` are a mark for each, or none.
 */
export function listMoves(list, { texts, movers }, { at = texts.length, flags = [], onpick } = {}) {
  const [key, moved] = [`${texts} ${flags}`, list.dataset.at !== `${at}`];
  if (!moved && list.dataset.key === key) return; // a redraw could swallow a click
  Object.assign(list.dataset, { key, at });
  const item = (text, index) =>
    html(
      onpick ? "button" : "span",
      {
        class: movers[index] === movers[0] ? "left" : "right",
        "aria-current": index + 1 === at && "step",
        onclick: onpick && (() => onpick(index + 1)),
      },
      html("small", {}, index + 1),
      html("code", {}, text),
      flags[index] && html("b", {}, flags[index]),
    );
  put(list, texts.length ? texts.map(item) : html("p", { class: "muted" }, "No moves yet"));
  if (moved) {
    list.scrollTop = (list.querySelector("[aria-current]")?.offsetTop ?? 0) - list.clientHeight / 2;
  }
}
