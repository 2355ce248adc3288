// Fetches each run's history, and again when enough has been added to show in a chart.

import { request } from "./request.js";

const MIN_SECONDS = 5; // as often as a learner adds a line
const MAX_SECONDS = 60;
const VISIBLE_SHARE = 1 / 50; // of a chart's width

export class Histories {
  #entries = new Map(); // by the run's index
  #fetching = false;

  of({ index, id }) {
    const entry = this.#entries.get(index);
    return entry?.id === id ? entry.history : null;
  }

  /** Fetches the histories that are out of date, and resolves to whether there were any. */
  async refresh(runs) {
    const due = runs.filter((run) => run.status && this.#isDue(run));
    if (this.#fetching || !due.length) return false;
    this.#fetching = true;
    // In turn, so that the browser keeps a connection free for the polls.
    for (const run of due) {
      // After a failure the run stays due, and connection.js tells the user.
      const history = await request(`/runs/${run.index}/history`).catch(() => null);
      if (history) this.#entries.set(run.index, { ...run, history });
    }
    this.#fetching = false;
    return true;
  }

  #isDue({ index, id, state, status, faults }) {
    const old = this.#entries.get(index);
    if (!old || old.id !== id || old.state !== state || old.faults !== faults) return true;
    const added = status.seconds - old.status.seconds;
    const enough = Math.min(MAX_SECONDS, Math.max(MIN_SECONDS, VISIBLE_SHARE * status.seconds));
    return added < 0 || added >= enough || (added > 0 && !status.live);
  }
}
