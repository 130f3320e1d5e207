// The camera, the lights and the canvas.

const SHADOW_TEXELS = 2048;
const MOST_SHADOWED = 1000; // meshes: shadows draw everything twice, which a crowd cannot afford
const VIEW_FROM = new THREE.Vector3(0.55, 0.5, 1).normalize();
const VIEW_FROM_ABOVE = new THREE.Vector3(0.35, 1.45, 1).normalize(); // to show floors
const LENS = Math.tan(17.5 / DEGREES); // half the height of the view, at a distance of 1
const SUN_FROM = new THREE.Vector3(-0.5, 1, 0.65).normalize();

/** Draws a scene, and moves the camera. */
class Stage {
  #neededAspect = 0; // the narrowest view that holds what was last framed

  constructor(canvas, { whole, action }, meshCount, viewFrom) {
    Object.assign(this, { canvas, whole, action });
    this.renderer = new THREE.WebGLRenderer({ canvas, antialias: true, alpha: true });
    this.renderer.setPixelRatio(Math.min(devicePixelRatio, 2));
    this.renderer.toneMapping = THREE.NeutralToneMapping;
    this.renderer.shadowMap.enabled = meshCount <= MOST_SHADOWED;
    this.scene = new THREE.Scene();
    this.camera = new THREE.PerspectiveCamera();
    this.controls = new THREE.OrbitControls(this.camera, canvas);
    this.controls.zoomToCursor = true;
    this.camera.position.copy(viewFrom);
    this.#light();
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

  /** Adds a grid under the action. With nothing that stands still, motion could not be seen. */
  addGrid() {
    const cell = 10 ** Math.round(Math.log10(diagonal(this.action) / 5));
    const grid = new THREE.GridHelper(40 * cell, 40, 0x7c8798, 0x566070);
    this.action.getCenter(grid.position).setY(this.action.min.y);
    this.scene.add(grid);
  }

  /** Fits the picture to the canvas. A narrower one gets a wider lens, so nothing is cropped. */
  resize() {
    const { camera, canvas, renderer } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    renderer.setSize(width, height, false);
    camera.aspect = width / height || 1;
    camera.fov = 2 * DEGREES * Math.atan(LENS * Math.max(1, this.#neededAspect / camera.aspect));
  }

  /** Moves in or out along the present line of sight until a box just fits. */
  frame(box, margin = 1.12) {
    const { camera, controls } = this;
    this.#neededAspect = 0;
    this.resize();
    controls.update();
    const back = camera.position.clone().sub(controls.target).normalize();
    const toView = camera.quaternion.clone().invert();
    const slope = LENS / margin;
    box.getCenter(controls.target);
    const seen = corners(box).map((corner) => corner.sub(controls.target).applyQuaternion(toView));
    const distance = Math.max(
      ...seen.map(({ x, y, z }) => z + Math.max(Math.abs(x) / camera.aspect, Math.abs(y)) / slope),
    );
    this.#neededAspect = Math.max(...seen.map(({ x, z }) => Math.abs(x) / (distance - z) / slope));
    camera.position.copy(controls.target).addScaledVector(back, distance);
    controls.update();
  }

  /** Turns the camera about its target, by angles in radians to the right and upwards. */
  orbit(right, up) {
    const { camera, controls } = this;
    const polar = Math.max(0.01, Math.min(controls.getPolarAngle() - up, Math.PI - 0.01));
    camera.position
      .setFromSphericalCoords(controls.getDistance(), polar, controls.getAzimuthalAngle() + right)
      .add(controls.target);
    controls.update();
  }

  /** Slides the camera to the right and upwards, by shares of half the view's height. */
  pan(right, up) {
    const shift = new THREE.Vector3(right, up, 0).applyQuaternion(this.camera.quaternion);
    this.lookAt(shift.multiplyScalar(LENS * this.controls.getDistance()).add(this.controls.target));
    this.controls.update();
  }

  /** Multiplies the camera's distance from its target. */
  dolly(factor) {
    this.camera.position.lerp(this.controls.target, 1 - factor);
    this.controls.update();
  }

  /** Slides the camera so that its target is a point. */
  lookAt(point) {
    this.camera.position.add(point).sub(this.controls.target);
    this.controls.target.copy(point);
  }

  /** Returns a point's x and y on the canvas in CSS pixels, or null if it is out of view. */
  pixelOf(point) {
    const { x, y, z } = point.clone().project(this.camera);
    if (!(Math.max(Math.abs(x), Math.abs(y), Math.abs(z)) <= 1)) return null;
    return [((1 + x) * this.canvas.clientWidth) / 2, ((1 - y) * this.canvas.clientHeight) / 2];
  }

  /** Returns the ray from the camera through the place of a pointer event. */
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
