// The materials of all that is not the scene's own.

const glass = (color, opacity, more) =>
  new THREE.MeshBasicMaterial({
    color,
    opacity,
    transparent: true,
    depthWrite: false,
    toneMapped: false,
    ...more,
  });
const IN_FRONT = { polygonOffset: true, polygonOffsetFactor: -2, polygonOffsetUnits: -2 };
// An outline comes as triangles with no area, since three.js instances only meshes.
const LAYERS = {
  colliders: { lines: glass(0x16e070, 0.9, { wireframe: true }) },
  triggers: {
    lines: glass(0xe58cff, 0.9, { wireframe: true }),
    faces: glass(0xe58cff, 0.13, { side: THREE.DoubleSide, ...IN_FRONT }),
  },
};
const SELECTED = {
  lines: glass(0xffffff, 0.9, { wireframe: true, depthTest: false }),
  faces: glass(0xffc56b, 0.35, IN_FRONT),
};
const ASLEEP = glass(0x27408b, 0.75, IN_FRONT);
const SEEN_THROUGH = glass(0xc9d4e4, 0.09, { side: THREE.DoubleSide });

// A ghost is hatched, light and dark with gaps between, so that no body's colour can pass for it.
const GHOST_COLOUR = 0x5ad7ff;
const GHOST = new THREE.MeshLambertMaterial({
  color: GHOST_COLOUR,
  emissive: 0x1583ad,
  transparent: true,
  ...IN_FRONT,
});
GHOST.onBeforeCompile = (shader) => {
  const period = (9 * Math.min(devicePixelRatio, 2)).toFixed(1); // pixels
  shader.fragmentShader = shader.fragmentShader.replace(
    "#include <dithering_fragment>",
    `float stripe = fract((gl_FragCoord.x + gl_FragCoord.y) / ${period});
    if (stripe > 0.55) discard;
    if (stripe > 0.35) gl_FragColor.rgb *= 0.25;`,
  );
};

/** Adapts one of the scene's materials to the page. It must be called once for each. */
function prepare(material) {
  // Pushed back a little, so that an outline on a surface does not flicker.
  Object.assign(material, { polygonOffset: true, polygonOffsetFactor: 1 });
  // Bare metal would be black: an environment to reflect takes seconds to make without a GPU.
  if (material.metalness) material.metalness *= 0.4;
}

/** Returns a copy of a material that draws only level faces, below the uniform `height`. */
function floorsOnly(material, height) {
  const copy = material.clone();
  copy.onBeforeCompile = (shader) => {
    shader.uniforms.height = height;
    shader.vertexShader = `varying vec3 place;\n${shader.vertexShader}`.replace(
      "#include <project_vertex>",
      "$&\nplace = cameraPosition + mvPosition.xyz * mat3(viewMatrix);",
    );
    shader.fragmentShader = shader.fragmentShader.replace(
      "void main() {",
      `uniform float height;
      varying vec3 place;
      void main() {
        vec3 facing = normalize(cross(dFdx(place), dFdy(place)));
        if (abs(facing.y) < 0.7 || place.y > height) discard;`,
    );
  };
  return copy;
}
