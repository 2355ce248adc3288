// A line chart in a card. It shows the values under the pointer, or else the last ones.

import { html, put, svg } from "./dom.js";
import { short } from "./format.js";
import { horizontalTicks, isFlat, labelWidth, verticalTicks } from "./ticks.js";

const MARGIN = { left: 48, right: 14, top: 8, bottom: 20 };
const MAX_READOUTS = 3; // With more lines, only one is read out, and only that one has its band.

const pointsOf = ({ x, y, low, high, notes }) =>
  y
    .map((value, at) => ({
      x: x[at],
      y: value,
      low: low?.[at] ?? value,
      high: high?.[at] ?? value,
      note: notes?.[at],
    }))
    .filter((point) => point.x != null && point.y != null);

const least = (items, cost) => items.reduce((a, b) => (cost(b) <= cost(a) ? b : a));
const nearest = (points, x) => least(points, (point) => Math.abs(point.x - x));

export class Chart {
  #options;
  #lines = [];
  #axis = {};
  #scale = null;
  #pointer = null; // x and y, in pixels
  #inView = true;
  #outdated = false;
  #readout = html("div", { class: "readout" });
  #plot = svg("svg");
  #marks = svg("g");

  /**
   * `format` writes a y value, `range` fixes the vertical axis as `[low, high]`, and `empty` is
   * shown while there are no points. `onpick` is given the x that was clicked. A `lazy` chart
   * puts off drawing until it is scrolled into view.
   */
  constructor({ title, format = short, fromZero = false, range, empty = "", onpick, lazy }) {
    this.#options = { format, fromZero, range, empty };
    const hover = (pointer) => {
      this.#pointer = pointer;
      this.#mark();
    };
    const offset = (event) => {
      const { left, top } = this.#plot.getBoundingClientRect();
      return { x: event.clientX - left, y: event.clientY - top };
    };
    const frame = html(
      "div",
      {
        class: "plot",
        onpointermove: (event) => hover(offset(event)),
        onpointerleave: () => hover(null),
        onclick: (event) => this.#scale && onpick?.(this.#scale.fromPixels(offset(event).x)),
      },
      this.#plot,
    );
    const caption = html("figcaption", {}, html("h3", {}, title), this.#readout);
    this.element = html("figure", { class: "card chart" }, caption, frame);
    new ResizeObserver(() => this.#render()).observe(frame);
    if (lazy) this.#drawOnlyInView(frame);
  }

  #drawOnlyInView(frame) {
    this.#inView = false;
    const onchange = (entries) => {
      this.#inView = entries.at(-1).isIntersecting;
      if (this.#outdated) this.#render();
    };
    new IntersectionObserver(onchange, { rootMargin: "200px" }).observe(frame);
  }

  /**
   * Replaces the lines and the horizontal axis.
   * A line is `{name, color, x, y}`, perhaps with a band from `low` to `high`; null is no value.
   * It may have `notes`, one for each point, which are read out beside the value, a `dash`
   * pattern, and the x of its `restarts`. Among many lines, the `chosen` one stands out.
   * The axis is `{format, time, end, at}`, where `at` is an x to mark when there is no pointer.
   */
  draw(lines, axis) {
    this.#lines = lines
      .map((line) => ({ ...line, points: pointsOf(line) }))
      .filter((line) => line.points.length);
    this.#axis = axis;
    this.#render();
  }

  #range(points) {
    const { range, fromZero } = this.#options;
    if (range) return range;
    const low = Math.min(...points.map((point) => point.low), fromZero ? 0 : Infinity);
    const high = Math.max(...points.map((point) => point.high));
    const padding = isFlat(low, high) ? Math.max(0.1 * Math.abs(high), 0.01) : 0.06 * (high - low);
    return [low < 0 ? low - padding : Math.max(0, low - padding), high + padding];
  }

  #render() {
    this.#outdated = !this.#inView;
    if (this.#outdated) return;
    const { width, height } = this.#plot.getBoundingClientRect();
    const points = this.#lines.flatMap((line) => line.points);
    if (!width || !points.length) {
      this.#scale = null;
      put(this.#readout);
      put(this.#plot, svg("text", { class: "empty", x: "50%", y: "50%" }, this.#options.empty));
      return;
    }
    const [low, high] = this.#range(points);
    const end = this.#axis.end || Math.max(1, ...points.map((point) => point.x));
    const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
    const levels = verticalTicks(low, high, height, this.#options.format);
    const left = Math.max(MARGIN.left, ...levels.map(({ label }) => labelWidth(label) + 8));
    const x = (value) => left + ((right - left) * value) / end;
    const y = (value) => bottom - ((bottom - MARGIN.top) * (value - low)) / (high - low);
    const fromPixels = (px) => (end * (px - left)) / (right - left);
    this.#scale = { x, y, bottom, fromPixels };
    put(
      this.#plot,
      levels.map(({ value, label }) => [
        svg("path", { class: "grid", d: `M${left} ${y(value)}H${right}` }),
        svg("text", { class: "y", x: left - 6, y: y(value) }, label),
      ]),
      horizontalTicks(end, right - left, this.#axis)
        .filter(({ value, label }) => x(value) + labelWidth(label) / 2 <= width + 6)
        .map(({ value, label }) => svg("text", { class: "x", x: x(value), y: height - 4 }, label)),
      this.#lines.map((line) => this.#curve(line)),
      this.#marks,
    );
    this.#mark();
  }

  #curve({ points, color, dash, low, chosen, restarts = [] }) {
    const { x, y, bottom } = this.#scale;
    const trace = (key) => points.map((p) => `${x(p.x).toFixed(1)},${y(p[key]).toFixed(1)}`);
    const prominent = chosen || this.#lines.length <= MAX_READOUTS;
    const band = () => [...trace("low"), ...trace("high").reverse()].join(" ");
    const restart = (at) =>
      svg("path", { class: "restart", d: `M${x(at)} ${bottom}V${MARGIN.top}l-3.5-6h7l-3.5 6` });
    return svg(
      "g",
      { class: prominent ? null : "faint", style: `color: ${color}` },
      low && prominent && svg("polygon", { class: "band", points: band() }),
      restarts.filter((at) => at <= points.at(-1).x).map(restart),
      svg("polyline", { class: "line", points: trace("y").join(" "), "stroke-dasharray": dash }),
    );
  }

  #mark() {
    if (!this.#scale) return;
    const [{ x, y, bottom, fromPixels }, pointer] = [this.#scale, this.#pointer];
    const at = pointer ? fromPixels(pointer.x) : this.#axis.at;
    let marked = this.#lines.map((line) => ({
      ...line,
      ...(at === undefined ? line.points.at(-1) : nearest(line.points, at)),
    }));
    const crowded = marked.length > MAX_READOUTS;
    const distance = (p) => Math.hypot(x(p.x) - pointer.x, y(p.y) - pointer.y);
    if (crowded) marked = [least(marked, pointer ? distance : (p) => !p.chosen)];
    const cursor = at === undefined ? null : nearest(marked, at).x;
    put(
      this.#marks,
      cursor !== null &&
        svg("path", { class: "cursor", d: `M${x(cursor)} ${MARGIN.top}V${bottom}` }),
      marked.map((p) =>
        svg("circle", { cx: x(p.x), cy: y(p.y), r: 3.2, style: `fill: ${p.color}` }),
      ),
    );
    put(
      this.#readout,
      pointer && html("span", { class: "muted" }, this.#axis.format(cursor)),
      marked.map((p) => [
        crowded && html("span", { class: "muted" }, p.name),
        html("b", { title: p.name, style: `color: ${p.color}` }, this.#options.format(p.y)),
        p.note && html("span", { class: "muted" }, p.note),
      ]),
    );
  }
}
