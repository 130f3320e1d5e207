// The plot of the selected body or joint over time.

const PLOT_MARGIN = { left: 62, right: 16, top: 8, bottom: 20 }; // px
const LEAST_RANGE = { "°": 1, m: 0.01, "m/s": 0.01, "rad/s": 0.1 }; // or rounding would fill it
const MOST_SAMPLE_MARKS = 200; // a baseline with more is drawn as a line

/** Returns an SVG element. */
function svgElement(tag, attributes, textContent = "") {
  const made = document.createElementNS(byId("chart").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return Object.assign(made, { textContent });
}

/** Returns the two to five round numbers that label a range, as texts. */
function ticks(low, high) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const size = [1, 2, 5, 10].map((n) => n * power).find((each) => (high - low) / each < 5);
  const first = Math.ceil(low / size);
  const digits = Math.max(0, -Math.floor(Math.log10(size) + 1e-9));
  const length = Math.floor(high / size + 1e-9) - first + 1;
  return Array.from({ length }, (_, i) => fixed((first + i) * size, digits));
}

/** Plots one of some series, with its limits and the baseline's samples. */
class Plot {
  series = [];
  #preferred; // the label that the user last chose

  /** `seek` is called with the frame under the pointer, while that is pressed on the plot. */
  constructor(run, seek) {
    Object.assign(this, { run, chart: byId("chart"), menu: byId("quantity") });
    this.menu.onchange = () => {
      this.#preferred = this.menu.value;
      this.#draw();
    };
    this.chart.onpointerdown = (event) => {
      this.chart.setPointerCapture(event.pointerId);
      seek(this.#frameUnder(event));
    };
    this.chart.onpointermove = (event) => {
      if (this.chart.hasPointerCapture(event.pointerId)) seek(this.#frameUnder(event));
    };
    new ResizeObserver(() => this.#draw()).observe(this.chart);
  }

  /** Offers a list of series, and plots `first` if it is given. A run of one frame has no plot. */
  show(series, first) {
    this.series = series;
    byId("plot").hidden = !series[0]?.values.length || !this.run.tracks.last;
    this.menu.replaceChildren(
      ...series.map(({ label, unit }) => new Option(`${label}, ${unit}`, label)),
    );
    const chosen = first ?? series.find(({ label }) => label === this.#preferred) ?? series[0];
    this.menu.value = chosen?.label;
    this.#draw();
  }

  /** Moves the cursor to a frame, and shows the value there. */
  update(frame) {
    this.frame = frame;
    if (byId("plot").hidden) return;
    const { values, unit } = this.series[this.menu.selectedIndex];
    this.cursor.setAttribute("transform", `translate(${this.#x(this.run.tracks.time[frame])})`);
    byId("reading").textContent = frame < values.length ? measured(values[frame], unit) : "";
  }

  get #width() {
    return this.chart.clientWidth - PLOT_MARGIN.left - PLOT_MARGIN.right;
  }

  #x(at) {
    const { time } = this.run.tracks;
    return PLOT_MARGIN.left + (this.#width * (at - time[0])) / (time.at(-1) - time[0]);
  }

  /** Returns the frame at a pointer event. A mark of the baseline's draws it from 5 px away. */
  #frameUnder({ clientX }) {
    const { tracks, ghost } = this.run;
    const x = clientX - this.chart.getBoundingClientRect().left;
    const share = (x - PLOT_MARGIN.left) / this.#width;
    const frame = tracks.frameAt(tracks.time[0] + share * (tracks.time.at(-1) - tracks.time[0]));
    const sampled = ghost?.frames[ghost.nearest(frame)];
    return Math.abs(this.#x(tracks.time[sampled]) - x) <= 5 ? sampled : Math.round(frame);
  }

  #draw() {
    if (byId("plot").hidden) return;
    const { time } = this.run.tracks;
    const { values, samples, limits, unit } = this.series[this.menu.selectedIndex];
    const all = [values, samples, limits].flat().filter(Number.isFinite);
    const [least, most] = [Math.min, Math.max].map((pick) =>
      all.reduce((a, b) => pick(a, b), all[0] ?? 0),
    );
    const half = 0.55 * Math.max(most - least, LEAST_RANGE[unit], 1e-6 * Math.abs(most));
    const [low, high] = [(least + most) / 2 - half, (least + most) / 2 + half];
    const { left, top } = PLOT_MARGIN;
    const bottom = this.chart.clientHeight - PLOT_MARGIN.bottom;
    const y = (value) => bottom - ((bottom - top) * (value - low)) / (high - low);
    const rule = (value, kind) =>
      svgElement("line", {
        x1: left,
        x2: left + this.#width,
        y1: y(value),
        y2: y(value),
        class: kind,
      });
    const curve = (numbers, times, kind) => {
      const points = numbers.map((value, i) => `${this.#x(times[i])},${y(value)}`);
      return svgElement("polyline", { points: points.join(" "), class: kind });
    };
    const times = this.run.ghost?.time;
    const mark = (value, i) =>
      svgElement("circle", { cx: this.#x(times[i]), cy: y(value), r: 3, class: "sample" });
    this.cursor = svgElement("line", { y1: top, y2: bottom, class: "cursor" });
    this.chart.replaceChildren(
      ...ticks(low, high).flatMap((text) => [
        rule(+text, "grid"),
        svgElement("text", { x: left - 6, y: y(+text) + 4, "text-anchor": "end" }, text),
      ]),
      ...ticks(time[0], time.at(-1)).map((text) =>
        svgElement(
          "text",
          { x: this.#x(+text), y: bottom + 15, "text-anchor": "middle" },
          `${text} s`,
        ),
      ),
      ...limits.map((limit) => rule(limit, "limit")),
      curve(values, time, "curve"),
      ...(samples.length > MOST_SAMPLE_MARKS
        ? [curve(samples, times, "sample")]
        : samples.map(mark)),
      this.cursor,
    );
    byId("key-limits").hidden = !limits.length;
    byId("key-samples").hidden = !samples.length;
    this.update(this.frame ?? 0);
  }
}
