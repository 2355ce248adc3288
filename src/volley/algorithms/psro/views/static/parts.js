// The cards, tables and notes that the Population tab is built from.

import { html } from "/shell/dom.js";
import { short } from "/shell/format.js";

export const signed = (value) => {
  const rounded = Math.abs(value) < 5e-4 ? 0 : Number(value.toFixed(3));
  return `${rounded > 0 ? "+" : ""}${short(rounded)}`;
};

export const card = (heading, ...children) =>
  html("section", { class: "card stack" }, html("h3", {}, heading), children);

export function table(headings, rows) {
  const cells = headings.map((heading) => html("th", {}, heading));
  return html("div", { class: "scroll" }, html("table", {}, html("tr", {}, cells), rows));
}

export const cell = (content) => html("td", {}, content);
export const wideCell = (text) => html("td", { class: "words" }, text);
/** Returns a cell whose background is a bar that fills `share` of its width. */
export const barCell = (share, text) =>
  html("td", { class: "bar", style: `--share: ${share}` }, text);

export const note = (text) => html("p", { class: "muted" }, text);
export const errorNote = (error) => html("p", { class: "problem" }, error.message);

export const button = (label, onclick, attributes = {}) =>
  html("button", { onclick, ...attributes }, label);
