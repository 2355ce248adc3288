// The Replay tab: plays the episode that a seed and a version of the policy give.

import { Chart } from "/shell/chart.js";
import { html, offer, put, stylesheet } from "/shell/dom.js";
import { short, title } from "/shell/format.js";
import { closeupViews, withOutline } from "./camera.js";
import { decodeFrame, drawFrame } from "./canvas.js";

await stylesheet(import.meta.resolve("./replay.css"));

const END_MS = 1000; // The last frame stays this long.

const field = (label, control) =>
  html("label", {}, html("span", { class: "muted" }, label), control);

class Replay {
  #ask;
  #page;
  #episode = null;
  #closeups = null; // Each frame's close-up, if its env asks for them.
  #step = 0;
  #playing = true;
  #timer = null;
  #request = null;
  #canvas = html("canvas", { role: "img", "aria-label": "The episode", hidden: true });
  #whole = html("canvas", { role: "img", "aria-label": "The whole scene", hidden: true });
  #caption = html("h2", { hidden: true });
  #version = html("select", { onchange: () => this.#load() });
  #seed = html("input", { type: "number", min: 0, value: 0, onchange: () => this.#load() });
  #toggle = html("button", { class: "primary", onclick: () => this.#play(!this.#playing) });
  #slider = html("input", {
    type: "range",
    max: 0,
    "aria-label": "Step",
    oninput: () => this.#seek(this.#slider.valueAsNumber),
  });
  #counter = html("b", { class: "counter" });
  #note = html("p", { class: "muted", role: "status" });
  #error = html("p", { class: "problem", role: "alert" });
  #metrics = html("dl", { class: "headline" });
  #chart = new Chart({ title: "Return so far", onpick: (step) => this.#seek(Math.round(step)) });

  constructor(page, ask) {
    [this.#page, this.#ask] = [page, ask];
    const next = () => {
      this.#seed.stepUp();
      this.#load();
    };
    const choices = html(
      "div",
      { class: "row" },
      field("Policy", this.#version),
      field("Seed", this.#seed),
      html("button", { onclick: next }, "Next episode"),
      this.#note,
    );
    const controls = html("div", { class: "row" }, this.#toggle, this.#slider, this.#counter);
    const pictures = [this.#caption, this.#canvas, this.#whole];
    const viewer = html("div", { class: "card viewer" }, choices, this.#error, pictures, controls);
    const aside = html(
      "aside",
      {},
      html("div", { class: "card" }, this.#metrics),
      this.#chart.element,
    );
    put(page, html("div", { class: "replay" }, viewer, aside));
    page.addEventListener("shown", () => this.#play(this.#playing));
    this.#play(true);
    this.#load();
  }

  async #load() {
    this.#request?.abort();
    const { signal } = (this.#request = new AbortController());
    put(this.#note, "Playing the episode…");
    put(this.#error);
    try {
      const query = { seed: this.#seed.valueAsNumber, version: Number(this.#version.value) };
      const kept = (await this.#ask("versions", {}, signal)).toReversed();
      offer(this.#version, [
        [0, "Latest"],
        ...kept.map((version) => [version, `Version ${version}`]),
      ]);
      const episode = await this.#ask("episode", query, signal);
      episode.frames = await Promise.all(episode.frames.map(decodeFrame));
      if (!signal.aborted) this.#open(episode);
    } catch (error) {
      if (signal.aborted) return;
      put(this.#note);
      put(this.#error, error.message);
    }
  }

  #open(episode) {
    this.#episode = episode;
    const steps = (this.#slider.max = episode.frames.length - 1);
    const truncated = episode.complete ? "" : `, for its first ${steps} steps`;
    put(this.#note, `Version ${episode.version}, acting greedily${truncated}`);
    const metric = ([name, value]) =>
      value !== null && html("div", {}, html("dt", {}, title(name)), html("dd", {}, short(value)));
    put(this.#metrics, Object.entries(episode.metrics).map(metric));
    put(this.#caption, episode.caption).hidden = !episode.caption;
    this.#closeups = closeupViews(episode.frames);
    [this.#canvas.hidden, this.#whole.hidden] = [false, !this.#closeups];
    this.#show(0);
    this.#play(this.#playing);
  }

  #seek(step) {
    this.#play(false);
    if (this.#episode) this.#show(Math.max(0, Math.min(this.#episode.frames.length - 1, step)));
  }

  #show(step) {
    const { frames, returns } = this.#episode;
    this.#step = this.#slider.value = step;
    const [frame, closeup] = [frames[step], this.#closeups?.[step]];
    drawFrame(this.#canvas, closeup ? { ...frame, view: closeup } : frame);
    if (closeup) drawFrame(this.#whole, withOutline(frame, closeup));
    put(this.#counter, `${step} / ${frames.length - 1}`);
    const line = { color: "var(--accent)", x: [...returns.keys()], y: returns };
    this.#chart.draw([line], { format: String, at: step });
  }

  /** Starts or pauses playback, which loops, and which stops while another tab is shown. */
  #play(playing) {
    this.#playing = playing;
    const label = playing ? "Pause" : "Play";
    if (this.#toggle.textContent !== label) put(this.#toggle, label); // A redraw loses a click.
    clearTimeout(this.#timer);
    if (!playing || !this.#episode || !this.#page.isConnected) return;
    const next = (this.#step + 1) % this.#episode.frames.length;
    const advance = () => {
      this.#show(next);
      this.#play(true);
    };
    this.#timer = setTimeout(
      advance,
      next ? 1000 * this.#episode.frames[this.#step].seconds : END_MS,
    );
  }
}

export function mount(page, { ask }) {
  new Replay(page, ask);
}
