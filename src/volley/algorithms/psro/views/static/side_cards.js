// Draws one side of the population: its mixture, its clusters and its payoffs.

import { html } from "/shell/dom.js";
import { percent, whole } from "/shell/format.js";
import { barCell, card, cell, signed, table, wideCell } from "./parts.js";

const withError = (mean, error) => signed(mean) + (error ? ` ± ${error.toPrecision(2)}` : "");

function mixtureTable(side, selected, select) {
  const maxWeight = side.policies[0].weight;
  const row = ({ name, weight, score, score_error: error, lines, parent, origin, flags }) => {
    const button = html("button", { onclick: () => select(name) }, name);
    const bar = barCell(weight / maxWeight, weight.toFixed(3));
    const rest = [withError(score, error), lines, parent, origin, flags.join(", ")].map(cell);
    return html("tr", { "aria-selected": `${name === selected}` }, cell(button), bar, rest);
  };
  const headings = ["Policy", "Weight", "Score", "Lines", "Parent", "Origin", "Audit"];
  return table(headings, side.policies.map(row));
}

/** Returns the payoff matrix as a heat map, coloured by each payoff's distance from the mean. */
function heatMap({ rows, columns, means, errors, counts }, exact, select) {
  const all = means.flat();
  const centre = all.reduce((sum, mean) => sum + mean) / all.length;
  const range = Math.max(...all.map((mean) => Math.abs(mean - centre))) || 1;
  const square = (mean, i, j) => {
    const how = exact ? "exactly" : `in ${whole(counts[i][j])} matches`;
    const title = `${rows[i]} gets ${withError(mean, errors[i][j])} against ${columns[j]}, ${how}`;
    const strength = percent(0.8 * Math.sqrt(Math.abs(mean - centre) / range));
    const tone = mean > centre ? "--accent" : "--warning";
    const style = `--tone: var(${tone}); --strength: ${strength}`;
    return html("td", { title, style }, columns.length <= 10 && signed(mean));
  };
  const row = (name, i) => {
    const squares = means[i].map((mean, j) => square(mean, i, j));
    return html("tr", { onclick: () => select(name) }, html("th", {}, name), squares);
  };
  const headings = ["", ...columns].map((name) => html("th", {}, html("span", {}, name)));
  return html("table", { class: "matrix" }, html("tr", {}, headings), rows.map(row));
}

function clusterTable(side) {
  const row = ({ weight, policies, label }) => {
    const cells = [barCell(weight, weight.toFixed(3)), cell(policies.length), wideCell(label)];
    return html("tr", { title: policies.join(" ") }, cells);
  };
  return table(["Weight", "Policies", "Behaviour"], side.clusters.map(row));
}

/** Returns a side's cards. `select` is given the name of a policy that is clicked. */
export const sideCards = (side, exact, selected, select) => [
  card(`The ${side.name}'s mixture`, mixtureTable(side, selected, select)),
  card("Clusters of similar behaviour", clusterTable(side)),
  card("Payoffs of rows against columns: blue is more", heatMap(side.payoffs, exact, select)),
];
