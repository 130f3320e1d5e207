// Ties the run to the controls. A frame is drawn only when something has changed.

class Player {
  #pending = false;
  #lastTick = 0;

  constructor(run, figures) {
    Object.assign(this, { run, figures, time: run.tracks.time[0], playing: false, selected: -1 });
    this.boxes = figures.boxes();
    this.stage = new Stage(
      byId("view"),
      extents(run, figures, this.boxes),
      figures.items.meshes.length,
    );
    const moving = this.boxes.filter((box, body) => run.tracks.of[body] >= 0 && !box.isEmpty());
    const sizes = moving.map(diagonal).sort((a, b) => a - b);
    this.overlays = new Overlays(run, figures, sizes[sizes.length >> 1] ?? 1);
    this.stage.scene.add(figures, this.overlays);
    if (figures.items.meshes.every(({ body }) => run.tracks.of[body] >= 0)) this.stage.addGrid();
    this.events = new EventList(run, (step) => this.seek(run.tracks.frameOfStep(step)));
    this.toggles = Object.fromEntries(
      [...byId("toggles").querySelectorAll("input")].map((input) => [input.name, input]),
    );
    this.#describe();
    this.#listen();
    this.#listenToPointer();
    this.select(run.start.body);
    this.seek(run.tracks.frameOfStep(run.start.step));
    this.draw();
  }

  get frame() {
    return Math.floor(this.run.tracks.frameAt(this.time));
  }

  seek(frame) {
    const { time, last } = this.run.tracks;
    this.time = time[Math.max(0, Math.min(frame, last))];
    this.playing = false;
    this.invalidate();
  }

  playOrPause() {
    if (this.playing) return this.seek(this.frame);
    if (this.frame === this.run.tracks.last) this.seek(0);
    this.playing = true;
    this.#lastTick = performance.now();
    this.invalidate();
  }

  select(body) {
    this.selected = body;
    this.figures.select(body);
    this.events.filter(body);
    this.toggles.follow.disabled = !(this.run.tracks.of[body] >= 0);
    byId("find").value = this.run.bodies[body]?.name ?? "";
    this.invalidate();
  }

  invalidate = () => {
    if (!this.#pending) requestAnimationFrame(() => this.#tick());
    this.#pending = true;
  };

  #tick() {
    const now = performance.now();
    this.#pending = false;
    if (this.playing) {
      this.time += (Math.min(now - this.#lastTick, 250) / 1000) * byId("speed").value;
      this.invalidate();
      if (this.frame === this.run.tracks.last) this.seek(this.frame);
    }
    this.#lastTick = now;
    this.draw();
  }

  draw() {
    const { run, frame, selected } = this;
    const shown = {};
    for (const [name, input] of Object.entries(this.toggles)) {
      shown[name] = input.checked && !input.disabled;
    }
    this.figures.update(this.time, shown);
    this.overlays.update(this.time, shown, selected);
    if (shown.follow) {
      const { tracks } = run;
      this.stage.lookAt(
        tracks.position(tracks.of[selected], tracks.frameAt(this.time), new THREE.Vector3()),
      );
    }
    this.stage.render();
    const { step, time } = run.tracks;
    showValues(run, selected, frame);
    this.events.update(step[frame]);
    byId("scrub").value = frame;
    byId("play").classList.toggle("playing", this.playing);
    byId("clock").value = `${time[frame].toFixed(2)} s   step ${step[frame]} / ${step.at(-1)}`;
  }

  #describe() {
    const { bodies, joints, tracks, ghost, events, notices } = this.run;
    const moving = counted(this.run.recorded, "moving body", "moving bodies");
    const facts = [moving, joints.length && counted(joints.length, "joint")];
    byId("facts").textContent = [...facts, `${tracks.time.at(-1).toFixed(2)} s`]
      .filter(Boolean)
      .join(" · ");
    Object.assign(byId("notice"), { textContent: notices.join("\n"), hidden: !notices.length });
    for (const { name } of bodies) byId("names").append(new Option("", name));
    byId("scrub").max = tracks.last;
    this.toggles.joints.disabled = !joints.length;
    this.toggles.contacts.disabled = !events.count;
    this.toggles.triggers.disabled = !this.figures.items.triggers.length;
    this.toggles.ghost.parentElement.hidden = this.toggles.ghost.disabled = !ghost;
    for (const time of ghost?.time.length <= 200 ? ghost.time : []) {
      const left = `${(100 * tracks.frameAt(time)) / tracks.last}%`;
      byId("marks").appendChild(element("i")).style.left = left;
    }
  }

  #frameSelection() {
    const box = this.boxes[this.selected]?.clone().applyMatrix4(this.figures.poseOf(this.selected));
    if (box && diagonal(box) > 0) this.stage.frame(box, 2);
    else this.stage.frame(this.stage.action);
  }

  #listen() {
    const actions = {
      " ": () => this.playOrPause(),
      ArrowLeft: () => this.seek(this.frame - 1),
      ArrowRight: () => this.seek(this.frame + 1),
      Home: () => this.seek(0),
      End: () => this.seek(Infinity),
      Escape: () => this.select(-1),
      f: () => this.#frameSelection(),
      F: () => this.#frameSelection(),
    };
    byId("play").onclick = actions[" "];
    byId("back").onclick = actions.ArrowLeft;
    byId("forward").onclick = actions.ArrowRight;
    byId("scrub").oninput = ({ target }) => this.seek(target.valueAsNumber);
    byId("toggles").onchange = this.invalidate;
    byId("find").onchange = ({ target }) =>
      this.select(this.run.bodies.findIndex(({ name }) => name === target.value));
    addEventListener("keydown", (event) => {
      // Someone who tabbed to a control expects the space bar to work that control.
      const own = event.key === " " && event.target.matches(":focus-visible:not(#scrub, body)");
      if (own || event.target.matches("#find, select") || event.ctrlKey || event.metaKey) return;
      if (!actions[event.key]) return;
      event.preventDefault();
      actions[event.key]();
    });
    addEventListener("pointerup", ({ target }) => {
      if (target.closest?.("button, label")) setTimeout(() => document.activeElement.blur());
    });
    new ResizeObserver(() => {
      this.stage.resize();
      this.invalidate();
    }).observe(this.stage.canvas);
  }

  #listenToPointer() {
    const { canvas, controls } = this.stage;
    let pressed;
    controls.addEventListener("change", this.invalidate);
    canvas.addEventListener("pointerdown", (event) => (pressed = event));
    canvas.addEventListener("click", (event) => {
      const dragged = Math.hypot(event.x - pressed.x, event.y - pressed.y) > 4;
      if (!dragged) this.select(this.figures.pick(this.stage.rayThrough(event)));
    });
    canvas.addEventListener("dblclick", () => this.#frameSelection());
  }
}

try {
  const run = await unpack(byId("run").textContent);
  byId("run").remove();
  window.replay = new Player(run, await Figures.load(run));
  byId("status").hidden = true;
} catch (error) {
  byId("status").textContent = `This page needs a recent browser with WebGL 2. ${error.message}`;
  throw error;
}
