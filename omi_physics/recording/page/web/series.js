// The quantities of a body or a joint that can be plotted.

/**
 * @typedef {object} Series
 * @property {string} label
 * @property {string} unit
 * @property {number[]} values One for each frame, until the body or joint is gone.
 * @property {number[]} samples One for each of the baseline's samples, if it has this quantity.
 * @property {number[]} limits
 * @property {boolean} [locked] Whether a joint holds it at one value.
 */

/** Returns the number of frames in which all of some bodies are there. */
function framesPresent({ bodies, tracks }, rows) {
  const gone = Math.min(...rows.map((body) => bodies[body]?.gone ?? Infinity));
  return tracks.step.filter((step) => step <= gone).length;
}

/** @returns {Series[]} Those of a body with its `centre` in its own frame, if it has a track. */
function bodySeries(run, body, centre) {
  const { tracks, ghost, origin } = run;
  if (!(tracks.of[body] >= 0)) return [];
  const [vector, turn] = [new THREE.Vector3(), new THREE.Quaternion()];
  const first = tracks.orientation(tracks.of[body], 0, new THREE.Quaternion());
  const pose = new THREE.Matrix4();
  const along = (axis) => (from, frame) =>
    vector
      .copy(centre)
      .applyMatrix4(from.pose(from.of[body], frame, pose))
      .getComponent(axis) + origin[axis];
  const turned = (from, frame) =>
    from.orientation(from.of[body], frame, turn).angleTo(first) * DEGREES;
  const size = (channel) => (from, frame) =>
    from.read(channel, from.of[body], frame, vector).length();
  const length = framesPresent(run, [body]);
  const series = (label, unit, read, sampled) => ({
    label,
    unit,
    values: Array.from({ length }, (_, frame) => read(tracks, frame)),
    samples: sampled && ghost?.of[body] >= 0 ? ghost.frames.map((_, i) => read(ghost, i)) : [],
    limits: [],
  });
  const poses = [
    series("Centre Y (height)", "m", along(1), true),
    series("Centre X", "m", along(0), true),
    series("Centre Z", "m", along(2), true),
    series("Turn from the start", "°", turned, true),
  ];
  if (run.bodies[body].type === "trigger") return poses;
  return [...poses, series("Speed", "m/s", size(VELOCITY)), series("Spin", "rad/s", size(SPIN))];
}

/** @returns {Series[]} Those of a joint, until it breaks. */
function jointSeries(run, index) {
  const { tracks, ghost, events } = run;
  const joint = run.joints[index];
  const rows = joint.ends.map(({ body }) => body);
  const broken = events.breakSteps.get(index) ?? Infinity;
  const count = Math.min(
    framesPresent(run, rows),
    tracks.step.filter((step) => step <= broken).length,
  );
  const sampled = ghost && rows.every((body) => !(tracks.of[body] >= 0) || ghost.of[body] >= 0);
  const frames = sampled ? ghost.frames.filter((frame) => frame < count) : [];
  return joint.coordinates.map((coordinate) => {
    const { label, unit, scale } = describeCoordinate(coordinate);
    const scaled = (numbers) => numbers.map((number) => number * scale);
    const values = coordinateHistory(run, joint, coordinate, count);
    const samples = frames.map((frame, sample) =>
      measureCoordinate(run, ghost, sample, joint, coordinate, values[frame]),
    );
    const { locked, limits } = coordinate;
    return {
      label,
      unit,
      locked,
      values: scaled(values),
      samples: scaled(samples),
      limits: scaled(limits),
    };
  });
}

/**
 * Returns the series that the baseline departs from most, or undefined if it departs from none.
 * An angle counts as the arc that it sweeps at `radius`.
 */
function mostDifferent({ ghost }, series, radius) {
  let [found, most] = [undefined, 1e-4]; // m: less is rounding
  for (const each of series) {
    each.samples.forEach((value, sample) => {
      const gap = Math.abs(value - each.values[ghost.frames[sample]]);
      const metres = each.unit === "°" ? (radius * gap) / DEGREES : gap;
      if (metres > most) [found, most] = [each, metres];
    });
  }
  return found;
}
