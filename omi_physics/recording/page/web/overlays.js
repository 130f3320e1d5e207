// What is drawn over the bodies: joints, contacts, trails and lines to ghosts.

const TRAIL_SECONDS = 2;
const TRAIL_SEGMENTS = 40000; // for all bodies together
const CONTACT_SECONDS = 0.4; // a point is shown this long after its bodies have moved on

/** Returns the texture of a dot: a white disc with a black rim. */
function roundDot() {
  const canvas = Object.assign(document.createElement("canvas"), { width: 32, height: 32 });
  const pen = canvas.getContext("2d");
  pen.arc(16, 16, 13, 0, 2 * Math.PI);
  Object.assign(pen, { fillStyle: "white", lineWidth: 4 });
  pen.fill();
  pen.stroke();
  return new THREE.CanvasTexture(canvas);
}

/** Lines and dots of one colour, drawn afresh for each frame. */
class Sketch extends THREE.Group {
  constructor(color, depthTest) {
    super();
    const style = { color, depthTest, transparent: true, opacity: 0.9, toneMapped: false };
    const dot = { ...style, size: 9, sizeAttenuation: false, map: roundDot(), alphaTest: 0.5 };
    this.add(
      new THREE.LineSegments(new THREE.BufferGeometry(), new THREE.LineBasicMaterial(style)),
      new THREE.Points(new THREE.BufferGeometry(), new THREE.PointsMaterial(dot)),
    );
    for (const child of this.children)
      Object.assign(child, { frustumCulled: false, renderOrder: 1 });
  }

  /** Draws what `trace(line, dot)` passes to its two arguments. */
  draw(visible, trace) {
    this.visible = visible;
    if (!visible) return;
    const [lines, dots] = [[], []];
    trace(
      (a, b) => lines.push(a.x, a.y, a.z, b.x, b.y, b.z),
      (p) => dots.push(p.x, p.y, p.z),
    );
    [lines, dots].forEach((values, i) => {
      const { geometry } = this.children[i];
      if (!(geometry.attributes.position?.array.length >= values.length)) {
        geometry.dispose();
        const room = new Float32Array(2 * values.length + 6);
        geometry.setAttribute("position", new THREE.BufferAttribute(room, 3));
      }
      geometry.attributes.position.set(values).needsUpdate = true;
      geometry.setDrawRange(0, values.length / 3);
    });
  }
}

/** All the sketches. */
class Overlays extends THREE.Group {
  /** `size` is that of a typical moving body, in metres. */
  constructor(run, figures, size) {
    super();
    Object.assign(this, { run, figures, size });
    this.joints = new Sketch(0xffb000, false);
    this.contacts = new Sketch(0xff5449, false);
    this.trails = new Sketch(0x3d9bff, true);
    this.path = new Sketch(0xffa023, true);
    this.chosen = new Sketch(0xffffff, false);
    this.leads = new Sketch(GHOST_COLOUR, false);
    this.add(this.joints, this.contacts, this.trails, this.path, this.chosen, this.leads);
  }

  /** Draws them for a time, with the body `selected` or the joint `chosen` picked out. */
  update(time, shown, selected, chosen) {
    const { tracks, joints } = this.run;
    const frame = tracks.frameAt(time);
    this.joints.draw(shown.joints, (line, dot) =>
      joints.forEach((_, joint) => this.#joint(joint, line, dot)),
    );
    this.chosen.draw(chosen >= 0, (line, dot) => this.#joint(chosen, line, dot));
    this.leads.draw(shown.ghost, (line) => this.#leads(line));
    this.contacts.draw(shown.contacts, (line, dot) => this.#contacts(time, frame, line, dot));
    this.trails.draw(shown.trails, (line) => {
      const start = tracks.frameAt(time - TRAIL_SECONDS);
      tracks.of.forEach((track, body) => {
        if (track < 0 || body === selected) return;
        this.#trail(body, start, frame, TRAIL_SEGMENTS / tracks.count, line);
      });
    });
    this.path.draw(shown.trails && tracks.of[selected] >= 0, (line) =>
      this.#trail(selected, 0, frame, TRAIL_SEGMENTS, line),
    );
  }

  /** Draws a joint's anchors, with a line from each to the centre of its body. */
  #joint(joint, line, dot) {
    const anchors = this.figures.anchorsOf(joint);
    anchors.forEach((anchor, end) => {
      const { body } = this.run.joints[joint].ends[end];
      if (this.run.tracks.of[body] >= 0) line(anchor, this.figures.centreOf(body));
      dot(anchor);
    });
    if (anchors.length) line(...anchors);
  }

  /** Draws a line from each body to its ghost. */
  #leads(line) {
    const { ghosts, centres } = this.figures;
    for (const [body, pose] of ghosts) {
      if (!this.figures.isPresent(body)) continue;
      line(this.figures.centreOf(body), centres[body].clone().applyMatrix4(pose));
    }
  }

  #contacts(time, frame, line, dot) {
    const { events, tracks } = this.run;
    const [point, tip] = [new THREE.Vector3(), new THREE.Vector3()];
    const moved = (body, since) => {
      const track = tracks.of[body];
      if (!(track >= 0)) return false;
      const distance = tracks
        .position(track, since, point)
        .distanceTo(tracks.position(track, frame, tip));
      return distance > this.size / 10;
    };
    events.touching(tracks.step[Math.floor(frame)], (i) => {
      if (time - events.time[i] > CONTACT_SECONDS) {
        const since = tracks.frameOfStep(events.step[i]);
        if (moved(events.a[i], since) || moved(events.b[i], since)) return;
      }
      dot(point.set(events.x[i], events.y[i], events.z[i]));
      const outwards = tracks.of[events.b[i]] >= 0 ? 1 : -1; // out of the static one
      tip.set(events.nx[i], events.ny[i], events.nz[i]).multiplyScalar((outwards * this.size) / 3);
      line(point, tip.add(point));
    });
  }

  /** Draws the path of a body's centre between two frames. */
  #trail(body, start, end, segments, line) {
    const { tracks } = this.run;
    const stride = Math.max(1, Math.ceil((end - start) / segments));
    const [pose, centre] = [new THREE.Matrix4(), this.figures.centres[body]];
    const at = (frame, target) =>
      target.copy(centre).applyMatrix4(tracks.pose(tracks.of[body], frame, pose));
    const [from, to] = [at(start, new THREE.Vector3()), new THREE.Vector3()];
    for (let frame = start; frame < end; from.copy(to)) {
      frame = Math.min((Math.floor(frame / stride) + 1) * stride, end);
      if (!at(frame, to).equals(from)) line(from, to);
    }
  }
}
