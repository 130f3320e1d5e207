// Turns the scenery that hides the action into glass.

const SIGHT_LINES = 32; // the most points that are looked for
const HIDDEN_SHARE = 0.2; // of those points. Fewer may be out of sight, as behind a bump
const LOOKING_SHARE = 0.15; // of the time: the most that looking may take, in a large scene

/** Returns at most `count` members of a list, spread evenly through it. */
const spread = (list, count) =>
  list.length <= count
    ? list
    : // Steps of the golden ratio do not fall in with the rows of a grid.
      Array.from({ length: count }, (_, i) => list[Math.floor(((i * 0.618034) % 1) * list.length)]);

/** The static meshes between the camera and some points. Their floors stay solid. */
class Walls extends THREE.Group {
  items = new Set(); // those that are seen through
  #height = { value: 0 }; // m: a level face above this is a roof, and not a floor
  #floorPaints = new Map();
  #nextLook = 0;
  #timer;

  /** `redraw` is called when a look that was put off is due. */
  constructor(run, figures, redraw) {
    super();
    Object.assign(this, { figures, redraw });
    const hides = ({ body, material }) =>
      !(run.tracks.of[body] >= 0) && !(material.transparent && material.opacity < 0.5);
    this.scenery = new Batches(figures.items.meshes.filter(hides));
  }

  /** Looks from `eye` at each of `points`. The body `spared` stays solid. */
  update(eye, points, spared) {
    const start = performance.now();
    clearTimeout(this.#timer);
    if (points.length && start < this.#nextLook) {
      this.#timer = setTimeout(this.redraw, this.#nextLook - start);
    } else {
      const found = this.#between(eye, points, spared);
      const same = found.size === this.items.size && [...found].every((i) => this.items.has(i));
      if (!same) this.#show(found);
      this.#nextLook = start + (performance.now() - start) / LOOKING_SHARE;
    }
    for (const layer of this.children) layer.place(this.figures.poseOf);
  }

  /** Returns the items that hide the points, or none if few are hidden. */
  #between(eye, points, spared) {
    const [found, heights, raycaster] = [new Set(), [], new THREE.Raycaster()];
    if (points.length) this.scenery.place(this.figures.poseOf);
    for (const point of points) {
      raycaster.set(eye, point.clone().sub(eye).normalize());
      raycaster.far = 0.999 * eye.distanceTo(point); // short of a surface that the point is on
      const hits = this.scenery.hits(raycaster);
      const hiding = hits.filter(({ item }) => spared < 0 || item.body !== spared);
      for (const { item } of hiding) found.add(item);
      if (hiding.length) heights.push(point.y);
    }
    this.#height.value = Math.max(...heights);
    return heights.length >= HIDDEN_SHARE * points.length ? found : new Set();
  }

  #show(items) {
    this.items = items;
    for (const layer of [...this.children]) layer.discard();
    const floors = new Batches(items, ({ material }) => {
      if (!this.#floorPaints.has(material)) {
        this.#floorPaints.set(material, floorsOnly(material, this.#height));
      }
      return this.#floorPaints.get(material);
    });
    for (const batch of floors.children) batch.castShadow = false; // the walls would cast one too
    this.add(floors, new Batches(items, () => SEEN_THROUGH));
  }
}
