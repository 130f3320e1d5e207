// The list of events.

const ROW_HEIGHT = 38; // px, as in page.css

/** Lists events. Only the rows in sight exist, so a list of any length costs the same. */
class EventList {
  #rows = new Map();
  #chosen = -1; // the row that was last gone to, until the time moves on

  /** `jump` is called with the step of an event that is chosen. */
  constructor(run, jump) {
    Object.assign(this, { run, jump, box: byId("events"), step: 0 });
    this.box.onscroll = () => this.#fill();
    new ResizeObserver(() => this.#fill()).observe(this.box);
    listKeys(this.box, (by) => this.#move(by));
    this.filter(-1, -1);
  }

  /** Lists only the events of a body or of a joint, or all if both are -1. */
  filter(body, joint) {
    const { events, bodies, joints } = this.run;
    const concerns = (i) =>
      joint >= 0
        ? events.joint[i] === joint
        : body < 0 || [events.a[i], events.b[i]].includes(body);
    this.listed = [];
    for (let i = 0; i < events.count; i++) {
      if (events.phase[i] !== PERSIST && concerns(i)) this.listed.push(i);
    }
    const [count, owner] = [this.listed.length.toLocaleString("en"), bodies[body] ?? joints[joint]];
    byId("event-count").textContent = `· ${count}${owner ? ` of ${owner.name}` : ""}`;
    byId("event-rows").style.height = `${this.listed.length * ROW_HEIGHT}px`;
    byId("event-rows").replaceChildren();
    this.#rows.clear();
    this.#chosen = -1;
    this.#fill();
  }

  /** Marks the present step and keeps it in sight, unless the pointer is in the list. */
  update(step) {
    if (step !== this.step) {
      this.#chosen = -1;
      if (!this.box.matches(":hover")) this.#scrollTo(this.#latestRow(step));
    }
    this.step = step;
    this.#fill();
  }

  #stepOf = (row) => this.run.events.step[this.listed[row]];

  #latestRow(step) {
    return search(this.listed.length, this.#stepOf, step);
  }

  #scrollTo(row) {
    this.box.scrollTop = (row + 0.5) * ROW_HEIGHT - this.box.clientHeight / 2;
  }

  /** Goes to the event before or after the chosen one, or else before or after the present. */
  #move(by) {
    let row = this.#chosen + by;
    if (this.#chosen < 0) {
      row = this.#latestRow(this.step);
      if (by > 0 && this.#stepOf(row) <= this.step) row++;
    }
    if (this.listed[row] === undefined) return;
    this.#scrollTo(row);
    this.#choose(row);
  }

  #choose = (row) => {
    const { tracks } = this.run;
    this.jump(this.#stepOf(row));
    this.step = tracks.step[tracks.frameOfStep(this.#stepOf(row))];
    this.#chosen = row;
    this.#fill();
    this.box.setAttribute("aria-activedescendant", `events-${row}`);
  };

  #fill() {
    const first = Math.floor(this.box.scrollTop / ROW_HEIGHT);
    const end = Math.min(this.listed.length, first + this.box.clientHeight / ROW_HEIGHT + 1);
    for (const [row, button] of this.#rows) {
      if (row >= first && row < end) continue;
      button.remove();
      this.#rows.delete(row);
    }
    for (let row = first; row < end; row++) {
      if (!this.#rows.has(row)) this.#rows.set(row, this.#button(row));
      const [button, step] = [this.#rows.get(row), this.#stepOf(row)];
      button.className = step === this.step ? "now" : step > this.step ? "later" : "";
      button.ariaSelected = row === this.#chosen;
    }
  }

  /** Adds a row, with a line for each name. */
  #button(row) {
    const { events, bodies, joints } = this.run;
    const i = this.listed[row];
    const phase = PHASES[events.phase[i]];
    const who =
      events.joint[i] >= 0 ? [joints[events.joint[i]]] : [bodies[events.b[i]], bodies[events.a[i]]];
    const names = who.map(({ name }) => name);
    const button = listRow(this.box, row, this.#choose);
    button.append(
      element("span", seconds(this.run, events.time[i]), "time"),
      element("span", phase, phase),
      ...names.map((name) => element("span", name, "name")),
    );
    button.title = `Step ${events.step[i]}: ${names.join(" · ")}`;
    button.style.top = `${row * ROW_HEIGHT}px`;
    return byId("event-rows").appendChild(button);
  }
}
