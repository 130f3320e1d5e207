// The labels that stand in the scene: each finding's number, and each route's goal.

const MOST_PINS = 150; // at once
const PIN_SIZE = 24; // px: of two pins that are nearer, the later is left out

/**
 * Returns where a finding is at the time shown, or undefined if it has no place. One about a moving
 * body has its own position only at its step, and otherwise goes with the body.
 */
function placeOfMarker(figures, { position, step, body, joint }) {
  const carried = figures.run.tracks.of[body] >= 0 && step !== null && step !== figures.step;
  if (position && !carried) return new THREE.Vector3(...position);
  if (joint >= 0) return figures.anchorsOf(joint)[0];
  return body >= 0 && figures.isPresent(body) ? figures.centreOf(body) : undefined;
}

/** Keeps the labels over their places. They are elements, so they show through everything. */
class Pins {
  #pins = new Map(); // by finding, made when first in view

  /** `go` is called with the index of a finding whose pin is clicked. */
  constructor({ markers, routes }, figures, stage, go) {
    Object.assign(this, { markers, figures, stage, go });
    this.goals = routes.map(({ goal, arrives, points }) => ({
      label: byId("pins").appendChild(element("span", arrives ? goal : `✕ ${goal}`, "goal")),
      place: new THREE.Vector3(...points.at(-1)),
    }));
  }

  /** Moves the labels. A finding has one from its step on, and the `current` one always. */
  update(shown, current) {
    for (const { label, place } of this.goals) {
      this.#put(label, shown.routes && this.stage.pixelOf(place));
    }
    const pixels = new Map();
    for (const index of shown.findings ? [current, ...this.markers.keys()] : []) {
      if (pixels.size === MOST_PINS) break;
      const due =
        index >= 0 && (index === current || this.markers[index].step <= this.figures.step);
      const place = due && placeOfMarker(this.figures, this.markers[index]);
      const pixel = place && this.stage.pixelOf(place);
      const near = ([x, y]) => Math.hypot(x - pixel[0], y - pixel[1]) < PIN_SIZE;
      if (pixel && ![...pixels.values()].some(near)) pixels.set(index, pixel);
    }
    for (const index of pixels.keys()) if (!this.#pins.has(index)) this.#add(index);
    for (const [index, pin] of this.#pins) {
      this.#put(pin, pixels.get(index));
      pin.classList.toggle("current", index === current);
    }
  }

  #add(index) {
    const { severity, message } = this.markers[index];
    const pin = element("button", index + 1, `number ${severity}`);
    Object.assign(pin, { title: message, tabIndex: -1, onclick: () => this.go(index) });
    this.#pins.set(index, byId("pins").appendChild(pin));
  }

  #put(label, pixel) {
    label.hidden = !pixel;
    if (pixel) Object.assign(label.style, { left: `${pixel[0]}px`, top: `${pixel[1]}px` });
  }
}
