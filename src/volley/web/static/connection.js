// Polls the runs' state, and says since when the server has not answered.

import { html, update } from "./dom.js";
import { abandonRequests, request } from "./request.js";

const POLL_MS = 2000;
const TIMEOUT_SECONDS = 4;
const PATIENCE = 3; // One late answer may only mean a busy machine, so a search outlasts it.

const banner = document.querySelector("#offline");

function explain(error, since) {
  const advice = error.refused
    ? [error.message]
    : ["If training has ended, ", html("code", {}, "volley ui RUN"), " shows the run."];
  const stale = `No connection since ${since.toLocaleString()}, so this page is out of date. `;
  update(banner, html("span", {}, stale, advice));
}

/** Calls `onruns` after each poll, with the runs or with null. A hidden page polls for nothing. */
export async function watchRuns(onruns) {
  let [answeredAt, failures] = [new Date(), 0];
  for (;;) {
    let runs = null;
    try {
      runs = await request("/runs", { seconds: TIMEOUT_SECONDS });
      [answeredAt, failures] = [new Date(), 0];
    } catch (error) {
      explain(error, answeredAt);
      if (++failures >= PATIENCE) abandonRequests();
    }
    banner.hidden = runs !== null;
    document.body.classList.toggle("offline", runs === null);
    queueMicrotask(() => onruns(runs)); // An error in drawing must not end the polls.
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    if (document.hidden) {
      await new Promise((resolve) =>
        document.addEventListener("visibilitychange", resolve, { once: true }),
      );
    }
  }
}
