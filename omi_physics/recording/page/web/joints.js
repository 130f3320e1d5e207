// Measures a joint's coordinates, which page/joints.py lists, from the poses of its two bodies.

/** Returns a coordinate's name and unit, and the factor that takes it to that unit. */
function describeCoordinate({ angular, axes }) {
  const axis = "XYZ"[axes.length === 2 ? 3 - axes[0] - axes[1] : axes[0]];
  const labels = angular
    ? [`Angle about ${axis}`, `Swing from ${axis}`, "Whole angle"]
    : [`Travel along ${axis}`, `Distance from ${axis}`, "Distance"];
  return {
    label: labels[axes.length - 1],
    unit: angular ? "°" : "m",
    scale: angular ? DEGREES : 1,
  };
}

/** Returns the world matrix of a joint's end at a frame of the run's or the baseline's tracks. */
function endMatrix({ bodies }, tracks, frame, end) {
  const track = tracks.of[end.body];
  const pose = end.body < 0 ? new THREE.Matrix4() : matrixOf(bodies[end.body].start);
  if (track >= 0) tracks.pose(track, frame, pose);
  return pose.multiply(matrixOf(end.frame));
}

/** Returns a coordinate in metres or radians. An angle about an axis is the one nearest `near`. */
function measureCoordinate(run, tracks, frame, { ends }, { angular, axes }, near) {
  const [a, b] = ends.map((end) => endMatrix(run, tracks, frame, end));
  const relative = a.invert().multiply(b);
  if (!angular) {
    const offsets = axes.map((axis) => relative.elements[12 + axis]);
    return axes.length === 1 ? offsets[0] : Math.hypot(...offsets);
  }
  const turn = new THREE.Quaternion().setFromRotationMatrix(relative).toArray();
  if (axes.length === 1) {
    const angle = 2 * Math.atan2(turn[axes[0]], turn[3]);
    return angle + 2 * Math.PI * Math.round((near - angle) / (2 * Math.PI));
  }
  const size = (inside) => Math.hypot(...turn.filter((_, axis) => axes.includes(axis) === inside));
  return 2 * Math.atan2(size(true), size(false));
}

/** Returns how fast a joint turns about one of its axes at a frame of the run, in rad/s. */
function turnRate(run, frame, { ends }, axis) {
  const { tracks } = run;
  const [a, b] = ends.map(({ body }) => {
    const spin = new THREE.Vector3();
    return tracks.of[body] >= 0 ? tracks.read(SPIN, tracks.of[body], frame, spin) : spin;
  });
  const matrix = endMatrix(run, tracks, frame, ends[0]);
  return b.sub(a).dot(new THREE.Vector3().setFromMatrixColumn(matrix, axis));
}

/**
 * Returns a coordinate at each of the run's first `count` frames. Whole turns are counted from the
 * bodies' spins, since a joint may turn more than half way round between two frames.
 */
function coordinateHistory(run, joint, coordinate, count) {
  const { time } = run.tracks;
  const turns = coordinate.angular && coordinate.axes.length === 1;
  const values = [];
  for (let frame = 0, before = 0; frame < count; frame++) {
    const rate = turns ? turnRate(run, frame, joint, coordinate.axes[0]) : 0;
    const near = frame && values.at(-1) + ((before + rate) / 2) * (time[frame] - time[frame - 1]);
    values.push(measureCoordinate(run, run.tracks, frame, joint, coordinate, near));
    before = rate;
  }
  return values;
}
