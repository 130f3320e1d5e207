// The meshes of the bodies, and where they are at the time shown.

/** The scene. Poses are relative to `run.origin`, so that float32 suffices far from the origin. */
class Figures extends THREE.Group {
  static async load(run) {
    const loader = new THREE.GLTFLoader().setMeshoptDecoder(THREE.MeshoptDecoder);
    return new Figures(run, (await loader.parseAsync(run.model, "")).scene);
  }

  constructor(run, model) {
    super();
    this.run = run;
    this.rest = run.bodies.map(({ rest }) => matrixOf(rest)); // where the model has each body
    this.starts = run.bodies.map(({ start }) => matrixOf(start));
    this.poses = this.starts.map((pose) => pose.clone());
    this.ghosts = new Map(); // the pose of each ghost that is drawn, by body
    this.items = { meshes: [], colliders: [], triggers: [] };
    this.followers = []; // bones and loose objects, which keep their own nodes
    this.wheels = []; // meshes whose offsets follow a track
    this.loose = new THREE.Group(); // skins, points and lines, which cannot be instanced
    model.position.set(...run.origin).negate();
    model.updateMatrixWorld(true);
    this.#collect(model, { body: -1, layer: "meshes" });
    this.pieces = skinPieces(this.followers, this.rest);
    for (const { object } of this.followers) if (!object.isBone) this.loose.add(object);
    const surfaces = [...this.items.meshes, ...this.pieces];
    new Set(surfaces.map(({ material }) => material)).forEach(prepare);
    this.#measure();
    this.skins = new Batches(this.pieces); // never drawn, but a click can hit it
    this.drawn = {};
    for (const [name, items] of Object.entries(this.items)) {
      this.add((this.drawn[name] = new Batches(items)));
    }
    const sleeps = ({ body }) => run.bodies[body]?.type === "dynamic";
    this.add((this.drawn.sleep = new Batches(surfaces.filter(sleeps), () => ASLEEP)));
    const hasGhost = ({ body }) => run.ghost?.of[body] >= 0;
    this.add((this.drawn.ghost = new Batches(surfaces.filter(hasGhost), () => GHOST)));
    this.add(this.loose, (this.selection = new Batches([])));
  }

  /** Sorts an object and all below it into items, followers and wheels. */
  #collect(object, inherited) {
    const tags = { ...inherited, ...object.userData.replay };
    const { body, layer } = tags;
    const offset = object.matrixWorld.clone();
    if (body >= 0) offset.premultiply(this.rest[body].clone().invert());
    const invisible = layer === "meshes" && object.material?.opacity < object.material?.alphaTest;
    if (object.isBone || object.isSkinnedMesh || object.isPoints || object.isLine) {
      object.matrixWorldAutoUpdate = object.frustumCulled = false;
      object.castShadow = true;
      this.followers.push({ object, body, offset });
    } else if (object.isMesh && !invisible) {
      const material = LAYERS[layer]?.[tags.lines ? "lines" : "faces"] ?? object.material;
      object.geometry.morphAttributes = {};
      this.items[layer].push({
        body,
        offset,
        material,
        geometry: object.geometry,
        lines: tags.lines,
      });
      const track = this.run.wheels[tags.wheel];
      if (track !== undefined) {
        const centre = this.run.tracks.pose(track, 0, new THREE.Matrix4());
        this.wheels.push({ track, offset, onHub: centre.invert().multiply(offset) });
      }
    }
    for (const child of [...object.children]) this.#collect(child, tags);
    if (object.isSkinnedMesh || object.isPoints || object.isLine) object.clear();
  }

  /**
   * Finds each body's box and centre in its own frame. The last box is that of the meshes of no
   * body. The centre is that of the colliders if it has any: a node's origin can be far from both.
   */
  #measure() {
    const boxesOf = (items) => {
      const boxes = Array.from({ length: this.poses.length + 1 }, () => new THREE.Box3());
      for (const { body, offset, geometry } of items) {
        if (!geometry.boundingBox) geometry.computeBoundingBox();
        boxes.at(body).union(geometry.boundingBox.clone().applyMatrix4(offset));
      }
      return boxes;
    };
    this.boxes = boxesOf(this.#allItems());
    this.centres = boxesOf(this.items.colliders).map((box, body) =>
      (box.isEmpty() ? this.boxes[body] : box).getCenter(new THREE.Vector3()),
    );
  }

  #allItems() {
    return [...Object.values(this.items), this.pieces].flat();
  }

  poseOf = (body) => this.poses[body] ?? this.matrix;

  /** Tells whether a body is in the scene at the time shown. The world, -1, always is. */
  isPresent(body) {
    return !this.poseOf(body).equals(HIDDEN);
  }

  /** Returns where a body's centre is. */
  centreOf(body) {
    return this.centres[body].clone().applyMatrix4(this.poses[body]);
  }

  /** Returns where a joint's two anchors are, or nothing if it has broken or lost a body. */
  anchorsOf(joint) {
    const { ends } = this.run.joints[joint];
    if (this.run.events.breakSteps.get(joint) <= this.step) return [];
    if (!ends.every(({ body }) => this.isPresent(body))) return [];
    return ends.map(({ body, frame }) =>
      new THREE.Vector3().fromArray(frame).applyMatrix4(this.poseOf(body)),
    );
  }

  /** Highlights a body, or none for -1. */
  select(body) {
    this.selection.discard();
    const own = this.#allItems().filter((item) => body >= 0 && item.body === body);
    const paint = ({ lines }) => SELECTED[lines ? "lines" : "faces"];
    this.add((this.selection = new Batches(own, paint)));
  }

  /** Works out the poses of the bodies and of their ghosts at a time. */
  pose(time) {
    const { tracks, bodies, ghost } = this.run;
    const frame = (this.frame = tracks.frameAt(time));
    const sample = ghost ? ghost.at(frame) : -1;
    this.step = tracks.step[Math.floor(frame)];
    this.ghosts.clear();
    this.poses.forEach((pose, body) => {
      if (this.step > bodies[body].gone) pose.copy(HIDDEN);
      else if (tracks.of[body] >= 0) tracks.pose(tracks.of[body], frame, pose);
      else pose.copy(this.starts[body]);
      if (ghost?.differs(body, sample)) {
        this.ghosts.set(body, ghost.pose(ghost.of[body], sample, new THREE.Matrix4()));
      }
    });
    for (const { track, offset, onHub } of this.wheels) {
      tracks.pose(track, frame, offset).multiply(onHub);
    }
  }

  /** Puts the layers that are `shown` on those poses, without the set of items `omitted`. */
  update(shown, omitted) {
    const { tracks } = this.run;
    const awake = (body) => tracks.value(AWAKE, tracks.of[body], Math.floor(this.frame));
    const poses = {
      meshes: (body, item) => (omitted.has(item) ? HIDDEN : this.poseOf(body)),
      sleep: (body) => (awake(body) ? HIDDEN : this.poses[body]),
      ghost: (body) => this.ghosts.get(body) ?? HIDDEN,
    };
    for (const [name, layer] of Object.entries(this.drawn)) {
      layer.visible = shown[name];
      if (layer.visible) layer.place(poses[name] ?? this.poseOf);
    }
    this.selection.place(this.poseOf);
    this.loose.visible = shown.meshes;
    for (const { object, body, offset } of this.followers) {
      object.matrixWorld.multiplyMatrices(this.poseOf(body), offset);
    }
  }

  /**
   * Returns the body that a ray meets first, or -1. A trigger yields to a moving body behind it,
   * and an item of the set `seenThrough` to anything behind it. A ghost stands for its body.
   */
  pick(raycaster, seenThrough) {
    const { meshes, colliders, triggers, ghost } = this.drawn;
    // Outlines have no area to hit, so the meshes stand in for them.
    const solids = meshes.visible || colliders.visible ? [meshes, this.skins] : [];
    for (const layer of solids) layer.place(this.poseOf);
    const first = (layers) => {
      const hits = layers.flatMap((layer) => layer.hits(raycaster));
      hits.sort((a, b) => a.distance - b.distance);
      return (hits.find(({ item }) => !seenThrough.has(item)) ?? hits[0])?.item.body ?? -1;
    };
    const solid = first(ghost.visible ? [...solids, ghost] : solids);
    const volume = first(triggers.visible ? [triggers] : []);
    return volume < 0 || this.run.tracks.of[solid] >= 0 ? solid : volume;
  }
}
