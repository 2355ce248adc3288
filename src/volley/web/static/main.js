// The entry point. It polls the runs' status, and shows the tab that the URL names as #TAB/RUN.

import { watchRuns } from "./connection.js";
import { html, offer, put } from "./dom.js";
import { makeAsk } from "./request.js";
import { inNaturalOrder } from "./run_style.js";
import { TrainingTab } from "./training.js";

const HOME = "training";

const [nav, main, runSelect] = ["nav", "main", "#run"].map((selector) =>
  document.querySelector(selector),
);
const training = new TrainingTab();
const pages = new Map(); // a view stays alive behind other tabs, so that a game is not lost
let runs = [];
let firstShown = null; // the run to show while the URL names none

function route() {
  const [tab, number] = location.hash.slice(1).split("/");
  const { index } = runs[Number(number)] ?? runs[firstShown] ?? runs[0];
  return { index, tab: Object.hasOwn(runs[index].tabs, tab) ? tab : HOME };
}

/** Returns the element of an algorithm's tab, and mounts its module the first time. */
function viewPage(tab, index) {
  const run = runs[index];
  const key = `${tab}/${index}/${run.id}`;
  if (!pages.has(key)) {
    const page = html("div");
    const open = (other) => (location.hash = `${other}/${index}`);
    pages.set(key, page);
    import(`/runs/${index}/views/${tab}.js`)
      .then((view) => view.mount(page, { id: run.id, ask: makeAsk(index), open }))
      .catch((error) => {
        put(page, html("p", { class: "problem" }, error.message ?? "This view did not load."));
      });
  }
  return pages.get(key);
}

function show() {
  if (!runs.length) return;
  const { tab, index } = route();
  const tabs = Object.entries({ [HOME]: "Training", ...runs[index].tabs });
  const key = JSON.stringify([tab, index, tabs]);
  if (nav.dataset.key !== key) {
    nav.dataset.key = key;
    const link = ([name, label]) =>
      html("a", { href: `#${name}/${index}`, "aria-current": name === tab && "page" }, label);
    put(nav, tabs.map(link));
  }
  offer(
    runSelect,
    inNaturalOrder(runs).map((run) => [run.index, run.name]),
  );
  if (runSelect.value !== `${index}`) runSelect.value = index;
  runSelect.hidden = runs.length < 2;
  document.title = `${runs[index].name} · Volley`;

  const page = tab === HOME ? training.element : viewPage(tab, index);
  if (main.firstChild !== page) {
    put(main, page);
    page.dispatchEvent(new Event("shown"));
  }
  if (tab === HOME) training.show(runs, index);
}

/** Takes the runs of a poll. Without any, it is unknown whether those that were live still are. */
function receive(fresh) {
  runs = fresh
    ? fresh.map((run, index) => ({ ...run, index }))
    : runs.map((run) => (run.status?.live ? { ...run, state: "offline" } : run));
  firstShown ??= (runs.find((run) => run.status?.live) ?? inNaturalOrder(runs)[0])?.index;
  show();
}

runSelect.addEventListener("change", () => (location.hash = `${route().tab}/${runSelect.value}`));
addEventListener("hashchange", show);
watchRuns(receive);
