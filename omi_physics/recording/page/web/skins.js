// Shares a skinned mesh out among the bodies that carry its bones.

/**
 * Cuts each skinned mesh among `followers` into a rigid piece for each body, as items for Batches.
 * The skin itself is what is drawn. Its pieces are clicked, highlighted and given ghosts.
 * `rest` has each body's pose in the model.
 */
function skinPieces(followers, rest) {
  const bodyOf = new Map(followers.map(({ object, body }) => [object, body]));
  const skins = [...bodyOf.keys()].filter((object) => object.isSkinnedMesh);
  return skins.flatMap((skin) =>
    [...cornersByBody(skin, bodyOf)].map(([body, numbers]) => {
      const geometry = geometryOf(numbers);
      if (body >= 0) geometry.applyMatrix4(rest[body].clone().invert());
      geometry.computeVertexNormals();
      return { body, offset: new THREE.Matrix4(), geometry, material: skin.material };
    }),
  );
}

/** Returns, by body, the corners of the triangles on which its bones weigh most, as now posed. */
function cornersByBody(skin, bodyOf) {
  const { index, attributes } = skin.geometry;
  const { position, skinIndex, skinWeight } = attributes;
  const [corners, point] = [new Map(), new THREE.Vector3()];
  if (!skinIndex || !skinWeight) return corners;
  for (let first = 0; first + 2 < (index ?? position).count; first += 3) {
    const vertices = [first, first + 1, first + 2].map((i) => (index ? index.getX(i) : i));
    const weights = new Map();
    for (const vertex of vertices) {
      for (let slot = 0; slot < 4; slot++) {
        const body = bodyOf.get(skin.skeleton.bones[skinIndex.getComponent(vertex, slot)]) ?? -1;
        weights.set(body, (weights.get(body) ?? 0) + skinWeight.getComponent(vertex, slot));
      }
    }
    const [body] = [...weights].reduce((most, each) => (each[1] > most[1] ? each : most));
    if (!corners.has(body)) corners.set(body, []);
    for (const vertex of vertices) {
      corners
        .get(body)
        .push(...skin.getVertexPosition(vertex, point).applyMatrix4(skin.matrixWorld));
    }
  }
  return corners;
}
