// Draws all copies of a mesh in one call, however many bodies show it.

const HIDDEN = new THREE.Matrix4().makeScale(0, 0, 0);
const MIRROR = new THREE.Matrix4().makeScale(-1, 1, 1);

/** Returns a geometry of separate triangles, from the x, y and z of each corner in turn. */
const geometryOf = (numbers) =>
  new THREE.BufferGeometry().setAttribute(
    "position",
    new THREE.BufferAttribute(new Float32Array(numbers), 3),
  );

/** Copies of meshes. Each item has a `geometry`, at an `offset` in the frame of its `body`. */
class Batches extends THREE.Group {
  constructor(items, paintOf = (item) => item.material) {
    super();
    const groups = new Map();
    for (const item of items) {
      // The winding of an instance cannot be flipped, but that of a whole batch can.
      const mirrored = item.offset.determinant() < 0;
      const paint = paintOf(item);
      const key = [item.geometry.id, paint.uuid, mirrored].join();
      if (!groups.has(key)) groups.set(key, { paint, mirrored, members: [] });
      groups.get(key).members.push(item);
    }
    for (const { paint, mirrored, members } of groups.values()) {
      const batch = new THREE.InstancedMesh(members[0].geometry, paint, members.length);
      batch.userData = { mirrored, members };
      batch.scale.x = mirrored ? -1 : 1;
      batch.frustumCulled = false;
      batch.castShadow = batch.receiveShadow = !paint.transparent;
      this.add(batch);
    }
  }

  /** Puts each item on the pose that `poseOf(body, item)` gives. */
  place(poseOf) {
    const matrix = new THREE.Matrix4();
    for (const batch of this.children) {
      batch.userData.members.forEach((item, i) => {
        matrix.multiplyMatrices(poseOf(item.body, item), item.offset);
        batch.setMatrixAt(i, batch.userData.mirrored ? matrix.premultiply(MIRROR) : matrix);
      });
      batch.instanceMatrix.needsUpdate = true;
      batch.boundingSphere = null;
    }
    return this;
  }

  /** Returns the `item` and `distance` of each hit of a ray, nearest first, even if not drawn. */
  hits(raycaster) {
    this.updateMatrixWorld();
    return raycaster.intersectObjects(this.children, false).map((hit) => ({
      item: hit.object.userData.members[hit.instanceId],
      distance: hit.distance,
    }));
  }

  /** Removes it from the scene, and frees its matrices. */
  discard() {
    for (const batch of this.children) batch.dispose();
    this.removeFromParent();
  }
}
