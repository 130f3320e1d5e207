// The camera, the lights and the canvas.

const SHADOW_TEXELS = 2048;
const MOST_SHADOWED = 1000; // meshes: shadows draw everything twice, which a crowd cannot afford
const VIEW_FROM = new THREE.Vector3(0.55, 0.5, 1).normalize();
const SUN_FROM = new THREE.Vector3(-0.5, 1, 0.65).normalize();

const corners = ({ min, max }) =>
  [min.x, max.x].flatMap((x) =>
    [min.y, max.y].flatMap((y) => [min.z, max.z].map((z) => new THREE.Vector3(x, y, z))),
  );
const diagonal = (box) => box.getSize(new THREE.Vector3()).length();

// The box of the whole scene at the start, and the box that the moving bodies keep to.
// A body that falls out of the world is not followed.
function extents(run, figures, boxes) {
  const [whole, action, box] = [new THREE.Box3(), new THREE.Box3(), new THREE.Box3()];
  const { tracks } = run;
  const pose = new THREE.Matrix4();
  boxes.forEach((own, body) => {
    const start =
      tracks.of[body] >= 0 ? tracks.pose(tracks.of[body], 0, pose) : figures.poseOf(body);
    whole.union(box.copy(own).applyMatrix4(start));
  });
  if (whole.isEmpty()) whole.expandByPoint(new THREE.Vector3()).expandByScalar(1);
  const reach = whole.clone().expandByScalar(diagonal(whole));
  reach.min.y = whole.min.y;
  tracks.of.forEach((track, body) => {
    for (let sample = 0; track >= 0 && sample <= 30; sample++) {
      box.copy(boxes[body]).applyMatrix4(tracks.pose(track, (tracks.last * sample) / 30, pose));
      if (!box.isEmpty() && reach.intersectsBox(box)) action.union(box);
    }
  });
  // Scenery is framed too, unless it dwarfs the action, as a floor does.
  const size = diagonal(action);
  boxes.forEach((own, body) => {
    box.copy(own).applyMatrix4(figures.poseOf(body));
    const near = () => box.distanceToPoint(action.getCenter(new THREE.Vector3())) < size;
    if (!(tracks.of[body] >= 0) && diagonal(box) < 1.2 * size && near()) action.union(box);
  });
  return { whole, action: action.isEmpty() ? whole : action };
}

class Stage {
  constructor(canvas, { whole, action }, meshCount) {
    Object.assign(this, { canvas, whole, action });
    this.renderer = new THREE.WebGLRenderer({ canvas, antialias: true, alpha: true });
    this.renderer.setPixelRatio(Math.min(devicePixelRatio, 2));
    this.renderer.toneMapping = THREE.NeutralToneMapping;
    this.renderer.shadowMap.enabled = meshCount <= MOST_SHADOWED;
    this.scene = new THREE.Scene();
    this.camera = new THREE.PerspectiveCamera(35);
    this.controls = new THREE.OrbitControls(this.camera, canvas);
    this.controls.zoomToCursor = true;
    this.camera.position.copy(VIEW_FROM);
    this.#light();
    this.resize();
    this.frame(action);
  }

  #light() {
    this.scene.add(new THREE.HemisphereLight(0xe4edff, 0x807870, 1.55));
    const { center, radius } = this.action.getBoundingSphere(new THREE.Sphere());
    const [reach, depth] = [1.6 * radius, Math.min(diagonal(this.whole), 20 * radius) + 2 * radius];
    const sun = new THREE.DirectionalLight(0xfff4e5, 1.8);
    sun.target.position.copy(center);
    sun.position.copy(center).addScaledVector(SUN_FROM, reach);
    sun.castShadow = true;
    sun.shadow.mapSize.setScalar(SHADOW_TEXELS);
    const texel = (2 * reach) / SHADOW_TEXELS; // m. Less bias than a few lets faces shade themselves
    Object.assign(sun.shadow, {
      bias: (-3 * texel) / (reach + depth),
      radius: 1.5,
      intensity: 0.85,
    });
    Object.assign(sun.shadow.camera, {
      left: -reach,
      right: reach,
      bottom: -reach,
      top: reach,
      near: 0,
      far: reach + depth,
    });
    this.scene.add(sun, sun.target);
  }

  // With nothing that stands still, motion could not be seen.
  addGrid() {
    const cell = 10 ** Math.round(Math.log10(diagonal(this.action) / 5));
    const grid = new THREE.GridHelper(40 * cell, 40, 0x7c8798, 0x566070);
    this.action.getCenter(grid.position).setY(this.action.min.y);
    this.scene.add(grid);
  }

  resize() {
    const { clientWidth, clientHeight } = this.canvas;
    this.renderer.setSize(clientWidth, clientHeight, false);
    this.camera.aspect = clientWidth / clientHeight || 1;
  }

  // Moves in or out along the present line of sight until a box just fits.
  frame(box, margin = 1.12) {
    const { camera, controls } = this;
    controls.update();
    const back = camera.position.clone().sub(controls.target).normalize();
    const toView = camera.quaternion.clone().invert();
    const slope = Math.tan((camera.fov * Math.PI) / 360) / margin;
    box.getCenter(controls.target);
    const distances = corners(box).map((corner) => {
      const { x, y, z } = corner.sub(controls.target).applyQuaternion(toView);
      return z + Math.max(Math.abs(x) / camera.aspect, Math.abs(y)) / slope;
    });
    camera.position.copy(controls.target).addScaledVector(back, Math.max(...distances));
    controls.update();
  }

  lookAt(point) {
    this.camera.position.add(point).sub(this.controls.target);
    this.controls.target.copy(point);
  }

  rayThrough({ offsetX, offsetY }) {
    const raycaster = new THREE.Raycaster();
    const { clientWidth, clientHeight } = this.canvas;
    const point = { x: (2 * offsetX) / clientWidth - 1, y: 1 - (2 * offsetY) / clientHeight };
    raycaster.setFromCamera(point, this.camera);
    return raycaster;
  }

  render() {
    const distance = this.controls.getDistance();
    this.camera.near = distance / 50;
    this.camera.far = 20 * distance + 2 * diagonal(this.whole);
    this.camera.updateProjectionMatrix();
    this.renderer.render(this.scene, this.camera);
  }
}
