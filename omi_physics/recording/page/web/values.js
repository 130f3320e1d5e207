// The values of the selected body or joint.

/** Returns the label and the text that say how far off the baseline is, at its nearest sample. */
function baselineValue({ ghost, tracks }, body, frame) {
  const sample = ghost.nearest(frame);
  const [metres, degrees] = [METRES_OFF, DEGREES_OFF].map((channel) =>
    ghost.value(channel, ghost.of[body], sample),
  );
  const parts = [
    metres >= 5e-5 && `${fixed(metres, 4)} m away`,
    degrees >= 0.05 && `turned ${fixed(degrees, 1)}°`,
  ];
  const there = ghost.frames[sample];
  return [
    there === frame ? "Baseline" : `Baseline, step ${tracks.step[there]}`,
    parts.filter(Boolean).join(", ") || "the same",
  ];
}

/** Returns a body's values at a frame, as texts by label. */
function bodyValues(run, body, frame) {
  const { bodies, tracks, ghost, events, origin } = run;
  const { type, mass, shape, start, gone } = bodies[body];
  const track = tracks.of[body];
  const position = new THREE.Vector3(...start.slice(0, 3));
  const orientation = new THREE.Quaternion(...start.slice(3));
  if (track >= 0) {
    tracks.position(track, frame, position);
    tracks.orientation(track, frame, orientation);
  }
  const values = { Type: type, Shape: shape };
  if (tracks.step[frame] > gone) return { ...values, State: gone < 0 ? "not recorded" : "removed" };
  if (type === "dynamic") {
    values.Mass = mass === null ? "infinite" : `${Number(mass.toPrecision(4))} kg`;
    values.State = tracks.value(AWAKE, track, frame) ? "awake" : "asleep";
  }
  const degrees = new THREE.Vector3().setFromEuler(
    new THREE.Euler().setFromQuaternion(orientation),
  );
  values.Position = triple(new THREE.Vector3(...origin).add(position), 3, " m");
  values.Rotation = triple(degrees.multiplyScalar(DEGREES), 1, "°");
  if (track >= 0 && type !== "trigger") {
    const velocity = tracks.read(VELOCITY, track, frame, new THREE.Vector3());
    values.Velocity = triple(velocity, 2, " m/s");
    values.Speed = `${fixed(velocity.length(), 2)} m/s`;
    values.Spin = triple(tracks.read(SPIN, track, frame, new THREE.Vector3()), 2, " rad/s");
  }
  if (ghost?.of[body] >= 0) {
    const [label, text] = baselineValue(run, body, frame);
    values[label] = text;
  }
  const touching = [];
  events.touching(tracks.step[frame], (i) => {
    if (events.a[i] === body) touching.push(bodies[events.b[i]].name);
    if (events.b[i] === body) touching.push(bodies[events.a[i]].name);
  });
  if (events.count && type !== "trigger")
    values.Touches = touching.slice(0, 20).join(", ") || "nothing";
  return values;
}

/** Returns a joint's values at a frame, as texts by label, from its series. */
function jointValues({ tracks, events }, joint, series, frame) {
  const values = { Type: "joint" };
  const broken = events.breakSteps.get(joint);
  if (broken <= tracks.step[frame]) return { ...values, State: `broke at step ${broken}` };
  for (const { label, unit, locked, limits, values: history } of series) {
    if (locked || frame >= history.length) continue;
    const range = limits.map((limit) => measured(limit, unit)).join(" to ");
    values[label] = measured(history[frame], unit) + (range && ` (limit ${range})`);
  }
  return values;
}

/** Shows texts by label. */
function showValues(values) {
  const rows = Object.entries(values).flatMap(([label, text]) => [
    element("dt", label),
    Object.assign(element("dd", text), { title: text }),
  ]);
  byId("values").replaceChildren(...rows);
}

/** Shows a button for each joint of a body, or each body of a joint, which calls `select`. */
function showRelated({ bodies, joints }, body, joint, select) {
  const link = (name, ...choice) =>
    Object.assign(element("button", name), { onclick: () => select(...choice) });
  const ends = joints[joint]?.ends.filter((end) => end.body >= 0) ?? [];
  const links = ends.map((end) => link(bodies[end.body].name, end.body));
  joints.forEach(({ name, ends }, index) => {
    if (body >= 0 && ends.some((end) => end.body === body)) links.push(link(name, -1, index));
  });
  const label = links.length ? [joint < 0 ? "Joints" : "Joins"] : [];
  byId("related").replaceChildren(...label, ...links);
}
