// Holds the time and the selection, and draws a frame whenever something has changed.

const FINDING_MARGIN = 3; // the view of a finding, over the size of what it is about
const FINDING_RADIUS = 1; // m: the least that is framed about a place, if the scene is large

/** The replay. `selected` is the row of a body and `joint` the index of a joint, or -1. */
class Player {
  playing = false;
  selected = -1;
  joint = -1;
  #pending = false;
  #lastTick = 0;

  constructor(run, figures) {
    Object.assign(this, { run, figures, time: run.tracks.time[0] });
    const go = (index) => this.goToFinding(index);
    describeRun(run);
    this.findings = new FindingList(run.annotations, go);
    this.finder = new Finder(run, (body, joint) => this.select(body, joint));
    this.events = new EventList(run, (step) => this.seekStep(step));
    this.plot = new Plot(run, (frame) => this.seek(frame));
    this.#findToggles();
    this.#buildStage();
    this.pins = new Pins(run.annotations, figures, this.stage, go);
    listenToControls(this);
    listenToView(this);
    this.#open();
    this.draw();
  }

  /** The last whole frame at or before the time shown. */
  get frame() {
    return Math.floor(this.run.tracks.frameAt(this.time));
  }

  /** Whether each toggle is on, by its name. */
  get shown() {
    const inputs = Object.values(this.toggles);
    return Object.fromEntries(inputs.map((each) => [each.name, each.checked && !each.disabled]));
  }

  /** Pauses at a frame. */
  seek(frame) {
    const { time, last } = this.run.tracks;
    this.time = time[Math.max(0, Math.min(frame, last))];
    this.playing = false;
    noteStep();
    this.invalidate();
  }

  /** Pauses at a step, or says which is shown in its place. */
  seekStep(step) {
    this.seek(this.run.tracks.frameOfStep(step));
    noteStep(step, this.run.tracks.step[this.frame]);
  }

  /** Pauses at the baseline's next sample for a `direction` of 1, or its previous one for -1. */
  seekSample(direction) {
    const now = this.frame;
    const frames = this.run.ghost?.frames.filter((frame) => (frame - now) * direction > 0);
    if (frames?.length) this.seek(frames.at(direction > 0 ? 0 : -1));
  }

  playOrPause() {
    if (this.playing) return this.seek(this.frame);
    this.seek(this.frame === this.run.tracks.last ? 0 : this.frame);
    this.playing = true;
    this.#lastTick = performance.now();
  }

  /** Selects a body, or a joint, or nothing if both are -1. */
  select(body, joint = -1) {
    const { run, figures } = this;
    Object.assign(this, { selected: body, joint });
    figures.select(body);
    this.findings.mark(-1);
    this.events.filter(body, joint);
    this.finder.show(body, joint);
    showRelated(run, body, joint, (...choice) => this.select(...choice));
    const series =
      joint >= 0 ? jointSeries(run, joint) : bodySeries(run, body, figures.centres[body]);
    const radius = body >= 0 ? diagonal(figures.boxes[body]) / 2 : 1;
    this.plot.show(series, mostDifferent(run, series, radius));
    this.toggles.follow.disabled = !series.length;
    this.invalidate();
  }

  /** Goes to a finding's step, body and place, as far as it has them. */
  goToFinding(index) {
    const { step, body, joint, position, radius } = this.run.annotations.markers[index];
    if (step !== null) this.seekStep(step);
    this.select(body, joint);
    this.findings.mark(index);
    if (!position) return this.frameSelection(FINDING_MARGIN);
    const least = Math.min(FINDING_RADIUS, diagonal(this.stage.whole) / 10);
    this.toggles.follow.checked = false;
    this.stage.frame(boxAbout(new THREE.Vector3(...position), Math.max(radius, least)), 2);
  }

  /** Frames what is selected, or else all the action. */
  frameSelection(margin = 2) {
    this.figures.pose(this.time);
    const box = selectionBox(this.run, this.figures, this.selected, this.joint);
    const moves = this.joint >= 0 || this.run.tracks.of[this.selected] >= 0;
    if (diagonal(box) > 0) this.stage.frame(box, moves ? margin : 1.5);
    else this.stage.frame(this.stage.action);
    this.invalidate();
  }

  /** Asks for a frame to be drawn. */
  invalidate = () => {
    if (!this.#pending) requestAnimationFrame(() => this.#tick());
    this.#pending = true;
  };

  /** Draws the view and fills the panels. */
  draw() {
    const { run, figures, stage, frame, selected, joint, shown } = this;
    figures.pose(this.time);
    const followed = shown.follow && placeOfMarker(figures, { body: selected, joint });
    if (followed) stage.lookAt(followed);
    const sights = shown.through && shown.meshes ? this.#sights() : [];
    this.walls.update(stage.camera.position, sights, selected);
    figures.update(shown, this.walls.items);
    this.overlays.update(this.time, shown, selected, joint);
    this.floors.update(shown);
    stage.render();
    this.pins.update(shown, this.findings.current);
    if (joint >= 0) showValues(jointValues(run, joint, this.plot.series, frame));
    else showValues(selected < 0 ? {} : bodyValues(run, selected, frame));
    this.events.update(run.tracks.step[frame]);
    this.plot.update(frame);
    showLegend(run, shown, figures.frame, figures.ghosts.size);
    showClock(run, frame, this.playing);
  }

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

  /** Returns the points that walls should not hide: the finding, the selection or the action. */
  #sights() {
    const { run, figures, stage, selected, joint } = this;
    const marker = run.annotations.markers[this.findings.current];
    const place = placeOfMarker(figures, marker ?? { body: selected, joint });
    // A place on the floor is looked for a little above it, or the rim of a hole would hide it.
    if (place && marker?.position) place.y += stage.controls.getDistance() / 100;
    if (place && (marker || this.plot.series.length)) return [place];
    const moving = [...run.bodies.keys()].filter(
      (body) => run.tracks.of[body] >= 0 && figures.isPresent(body),
    );
    const centres = spread(moving, SIGHT_LINES).map((body) => figures.centreOf(body));
    const inAction = centres.filter((centre) => stage.action.containsPoint(centre));
    return spread([...inAction, ...this.floors.points], SIGHT_LINES);
  }

  /** Finds the toggles, and switches off or hides those that would show nothing. */
  #findToggles() {
    const { joints, events, ghost, annotations } = this.run;
    const inputs = [...byId("toggles").querySelectorAll("input")];
    this.toggles = Object.fromEntries(inputs.map((input) => [input.name, input]));
    this.toggles.joints.disabled = !joints.length;
    this.toggles.contacts.disabled = !events.count;
    this.toggles.triggers.disabled = !this.figures.items.triggers.length;
    const { markers, areas, routes } = annotations;
    const has = { ghost, findings: markers.length, areas: areas.length, routes: routes.length };
    for (const [name, any] of Object.entries(has)) {
      this.toggles[name].parentElement.hidden = this.toggles[name].disabled = !any;
    }
  }

  #buildStage() {
    const { run, figures } = this;
    const { meshes } = figures.items;
    this.floors = new Floors(run);
    const marked = this.floors.box.clone();
    const viewFrom = marked.isEmpty() ? VIEW_FROM : VIEW_FROM_ABOVE;
    for (const { position } of run.annotations.markers) {
      if (position) marked.union(boxAbout(new THREE.Vector3(...position), FINDING_RADIUS));
    }
    this.stage = new Stage(byId("view"), extents(run, figures, marked), meshes.length, viewFrom);
    const moving = figures.boxes.filter((box, body) => run.tracks.of[body] >= 0 && !box.isEmpty());
    const sizes = moving.map(diagonal).sort((a, b) => a - b);
    this.overlays = new Overlays(run, figures, sizes[sizes.length >> 1] ?? 1);
    this.walls = new Walls(run, figures, this.invalidate);
    this.stage.scene.add(figures, this.walls, this.overlays, this.floors);
    if (meshes.every(({ body }) => run.tracks.of[body] >= 0)) this.stage.addGrid();
  }

  /**
   * Goes to the step and the body that the page was written to open at. If they are those of a
   * finding, it goes to that. If not, and there is a baseline, it moves on to a sample.
   */
  #open() {
    const { start, annotations, ghost } = this.run;
    const isStart = ({ step, name }) => step === start.step && name === (start.name ?? "");
    const finding = start.step === null ? -1 : annotations.markers.findIndex(isStart);
    if (finding >= 0) return this.goToFinding(finding);
    const choice = this.finder.named(start.name);
    this.select(choice?.body ?? -1, choice?.joint ?? -1);
    if (start.step === null) return;
    this.seekStep(start.step);
    if (ghost?.at(this.frame) < 0) this.seekSample(1);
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
