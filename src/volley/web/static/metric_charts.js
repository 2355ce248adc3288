// Charts the runs' histories over each other: their score in a large chart, and the rest by topic.

import { Chart } from "./chart.js";
import { arrange, html, update } from "./dom.js";
import { clock, megabytes, percent, runColor, scoreFormat, short, title } from "./format.js";
import { inNaturalOrder, runDash } from "./run_style.js";
import { isFlat } from "./ticks.js";

const MAX_COLUMNS = 5; // charts in a row; more are shared evenly among rows
const ENV_TITLES = { simulations_per_second: "Env steps/s", games_per_second: "Episodes/s" };
const CLIENT_TITLES = { ...ENV_TITLES, simulations_per_second: "Decisions/s" };
const FORMATS = { worker_busy: percent };

/** Each axis is a column that every line of metrics has. A row of a run in envs is an env step. */
export const AXES = {
  seconds: { label: "Training time", format: clock, time: true },
  games: { label: "Games", format: short },
  rows: { label: "Env steps", format: short },
};

const allServeClients = (runs) => runs.every((run) => run.status.serves_clients);

/** Returns one of `AXES` in those runs' terms. The rows of an online run are its decisions. */
export const axisOf = (name, runs) =>
  name === "rows" && allServeClients(runs) ? { ...AXES.rows, label: "Decisions" } : AXES[name];

// These repeat an axis, or belong to the rating's chart.
const SKIPPED = /^(elo.*|rated_version|env_steps)$/;
// A metric goes under the first heading that matches. The status's running totals get no chart.
const SECTIONS = [
  { heading: "Losses", matches: (name) => name.startsWith("loss/") },
  { heading: "Net", matches: (name) => /^(learning_rate|parameters)$/.test(name), fromZero: true },
  {
    heading: "Throughput",
    matches: (name) => /_per_second$|^mean_batch$|^worker_busy$/.test(name),
    fromZero: true,
  },
  {
    heading: "Memory",
    matches: (name) => name.startsWith("rss_mb/"),
    fromZero: true,
    format: megabytes,
  },
  { heading: "Statistics", matches: (name, totals) => !(name in totals || SKIPPED.test(name)) },
];

/** Returns the one value that all the lines have throughout, or null if they vary. */
function constantOf(lines) {
  const values = lines.flatMap((line) => line.y).filter((value) => value !== null);
  const extreme = (pick) => values.reduce((best, value) => pick(best, value));
  return values.length && isFlat(extreme(Math.min), extreme(Math.max)) ? values.at(-1) : null;
}

function sectionElements({ heading }) {
  const [grid, constants] = [html("div", { class: "charts" }), html("dl", { class: "constants" })];
  const element = html("section", { hidden: true }, html("h2", {}, heading), grid, constants);
  return { grid, constants, element };
}

export class MetricCharts {
  #charts = new Map();
  #sections = SECTIONS.map((kind) => ({ ...kind, ...sectionElements(kind) }));
  #runs = [];
  #axis = "seconds";
  #chosen = 0;
  scores = html("div", { class: "scores" });
  element = html(
    "div",
    {},
    this.#sections.map((section) => section.element),
  );

  /** Draws runs that have a `history` against one of `AXES`, and reads out the `chosen` one. */
  draw(runs, axis, chosen) {
    [this.#runs, this.#axis, this.#chosen] = [inNaturalOrder(runs), axis, chosen];
    const chosenFirst = this.#runs.toSorted((a, b) => (b.index === chosen) - (a.index === chosen));
    const scores = new Map(
      chosenFirst.flatMap(({ history: { score } }) => (score ? [[score.name, score]] : [])),
    );
    arrange(
      this.scores,
      [...scores.values()].map((score) => this.#scoreChart(score)),
    );
    const totals = Object.assign({}, ...runs.map((run) => run.status));
    const names = new Set(runs.flatMap((run) => Object.keys(run.history.columns)));
    const isBand = (name) => /_(low|high)$/.test(name) && names.has(name.replace(/_[a-z]+$/, ""));
    const bySection = Map.groupBy(
      [...names].filter((name) => !scores.has(name) && !isBand(name)),
      (name) => this.#sections.find((section) => section.matches(name, totals)),
    );
    for (const section of this.#sections) this.#drawSection(section, bySection.get(section) ?? []);
  }

  #scoreChart({ name, title, lower_is_better: fromZero }) {
    const options = { title, fromZero, format: scoreFormat(name), empty: "Not measured so far" };
    const element = this.#chart(`score:${name}`, this.#lines(name), options);
    element.classList.add("rating");
    return element;
  }

  #drawSection({ element, grid, constants, fromZero, format = short }, names) {
    const inEnvs = this.#runs.every((run) => run.status.in_envs);
    const titles = allServeClients(this.#runs) ? CLIENT_TITLES : ENV_TITLES;
    const [charts, values] = [[], []];
    for (const name of names) {
      const [lines, heading] = [this.#lines(name), (inEnvs && titles[name]) || title(name)];
      const [constant, options] = [
        constantOf(lines),
        { fromZero, format: FORMATS[name] ?? format },
      ];
      if (constant === null) charts.push(this.#chart(name, lines, { title: heading, ...options }));
      else values.push([html("dt", {}, heading), html("dd", {}, options.format(constant))]);
    }
    const rows = Math.max(1, Math.ceil(charts.length / MAX_COLUMNS));
    grid.style.setProperty("--columns", Math.max(3, Math.ceil(charts.length / rows)));
    arrange(grid, charts);
    update(
      constants,
      values.map((pair) => html("div", {}, pair)),
    );
    element.hidden = !names.length;
  }

  #lines(metric) {
    const line = ({ index, name, history: { columns, restarts } }) => ({
      name,
      color: runColor(index),
      dash: runDash(index),
      chosen: index === this.#chosen,
      x: columns[this.#axis],
      y: columns[metric],
      low: columns[`${metric}_low`],
      high: columns[`${metric}_high`],
      notes: metric === "elo" && columns.rated_version?.map((v) => v && `version ${v}`),
      restarts: restarts.map((at) => columns[this.#axis]?.[at]),
    });
    return this.#runs.map(line).filter(({ x, y }) => x && y);
  }

  #chart(key, lines, options) {
    if (!this.#charts.has(key)) this.#charts.set(key, new Chart({ ...options, lazy: true }));
    const chart = this.#charts.get(key);
    chart.draw(lines, axisOf(this.#axis, this.#runs));
    return chart.element;
  }
}
