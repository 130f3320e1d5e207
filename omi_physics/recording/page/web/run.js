// The recorded run, as page/payload.py stores it.

const POSITION = 0,
  ORIENTATION = 3,
  VELOCITY = 7,
  SPIN = 10,
  AWAKE = 13;
// A baseline has no velocities. It has 1 where the run is elsewhere, and by how much.
const DIFFERS = 7,
  METRES_OFF = 8,
  DEGREES_OFF = 9;
const PHASES = ["begin", "persist", "end", "enter", "exit", "break"];
const PERSIST = PHASES.indexOf("persist");

const DEGREES = 180 / Math.PI; // in a radian

/** Returns the matrix of a position followed by a quaternion. */
const matrixOf = ([x, y, z, ...turn]) =>
  new THREE.Matrix4()
    .makeRotationFromQuaternion(new THREE.Quaternion(...turn))
    .setPosition(x, y, z);

/** Decodes the payload. */
async function unpack(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  const length = new DataView(buffer).getUint32(0, true);
  const run = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  let offset = 4 + length;
  const [model, states, ghost, events, areas] = run.lengths.map(
    (size) => new Uint8Array(buffer, (offset += size) - size, size),
  );
  return {
    ...run,
    model: model.slice().buffer,
    tracks: new Tracks(run.tracks, floats(states)),
    ghost: run.ghost && new Samples(run.ghost, floats(ghost)),
    events: new Events(floats(events)),
    areaCorners: floats(areas), // every x, then every y, then every z
  };
}

/** Decodes float32s, each stored as the change in its bits, a byte plane at a time. */
function floats(planes) {
  const count = planes.length / 4;
  const words = new Uint32Array(count);
  for (let i = 0, sum = 0; i < count; i++) {
    const low = planes[i] | (planes[i + count] << 8) | (planes[i + 2 * count] << 16);
    words[i] = sum = (sum + (low | (planes[i + 3 * count] << 24))) | 0;
  }
  return new Float32Array(words.buffer);
}

/** Returns the last index whose value is at most `value`, or 0. */
function search(count, valueAt, value) {
  let low = 0,
    high = count - 1;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (valueAt(middle) <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** The states of moving bodies. A frame may be fractional; `of[body]` is a body's track, or -1. */
class Tracks {
  #next = [new THREE.Vector3(), new THREE.Quaternion()];
  #pose = [new THREE.Vector3(), new THREE.Quaternion(), new THREE.Vector3(1, 1, 1)];

  constructor({ time, step, of, count }, values) {
    Object.assign(this, { time, step, of, count, values, last: time.length - 1 });
  }

  /** Returns the fractional frame at a time. */
  frameAt(time) {
    const frame = search(this.time.length, (i) => this.time[i], time);
    if (frame === this.last) return frame;
    return frame + Math.max(0, time - this.time[frame]) / (this.time[frame + 1] - this.time[frame]);
  }

  /** Returns the first frame at or after a step, or else the last. */
  frameOfStep(step) {
    const frame = search(this.step.length, (i) => this.step[i], step);
    return Math.min(frame + (this.step[frame] < step), this.last);
  }

  value(channel, track, frame) {
    return this.values[(channel * this.count + track) * this.time.length + frame];
  }

  read(channel, track, frame, target) {
    const at = (i) => this.value(channel + i, track, frame);
    return target.set(at(0), at(1), at(2), target.isQuaternion ? at(3) : 0);
  }

  position(track, frame, target) {
    const whole = Math.floor(frame);
    this.read(POSITION, track, whole, target);
    if (frame === whole) return target;
    return target.lerp(this.read(POSITION, track, whole + 1, this.#next[0]), frame - whole);
  }

  orientation(track, frame, target) {
    const whole = Math.floor(frame);
    this.read(ORIENTATION, track, whole, target);
    if (frame > whole) {
      target.slerp(this.read(ORIENTATION, track, whole + 1, this.#next[1]), frame - whole);
    }
    return target.normalize();
  }

  pose(track, frame, matrix) {
    const [position, orientation] = this.#pose;
    this.position(track, frame, position);
    this.orientation(track, frame, orientation);
    return matrix.compose(...this.#pose);
  }
}

/** A baseline's poses. `frames` has the run's frame for each sample. */
class Samples extends Tracks {
  constructor(header, values) {
    super(header, values);
    this.frames = header.frames;
  }

  /** Returns the sample that is nearest to a frame of the run. */
  nearest(frame) {
    const before = search(this.frames.length, (i) => this.frames[i], frame);
    return this.frames[before + 1] - frame <= frame - this.frames[before] ? before + 1 : before;
  }

  /**
   * Returns the sample at a frame of the run, or -1. It is fractional only between the samples of
   * two successive frames: across a longer gap, a straight line is not where the baseline went.
   */
  at(frame) {
    const [low, high] = [Math.floor(frame), Math.ceil(frame)];
    const sample = this.nearest(low);
    const known = this.frames[sample] === low && this.frames[sample + high - low] === high;
    return known ? sample + frame - low : -1;
  }

  /** Tells whether the baseline is known to have a body elsewhere at a sample from `at`. */
  differs(body, sample) {
    const differs = (whole) => this.value(DIFFERS, this.of[body], whole) > 0;
    if (sample < 0 || !(this.of[body] >= 0)) return false;
    return differs(Math.floor(sample)) && differs(Math.ceil(sample));
  }
}

/** The events, with a column for each field. `until` is the step of the pair's next event. */
class Events {
  constructor(values) {
    const fields = "step until time phase a b x y z nx ny nz joint".split(" ");
    this.count = values.length / fields.length;
    fields.forEach((field, i) => {
      this[field] = values.subarray(i * this.count, (i + 1) * this.count);
    });
    this.breakSteps = new Map(); // by joint
    this.joint.forEach((joint, i) => joint >= 0 && this.breakSteps.set(joint, this.step[i]));
  }

  /** Calls `visit` with the latest event of each pair that touches at a step. */
  touching(step, visit) {
    for (let i = 0; i < this.count && this.step[i] <= step; i++) {
      if (this.phase[i] <= PERSIST && step < this.until[i]) visit(i);
    }
  }
}
