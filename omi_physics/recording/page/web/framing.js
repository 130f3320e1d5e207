// Works out the boxes that the camera frames.

const corners = ({ min, max }) =>
  [min.x, max.x].flatMap((x) =>
    [min.y, max.y].flatMap((y) => [min.z, max.z].map((z) => new THREE.Vector3(x, y, z))),
  );
const diagonal = (box) => box.getSize(new THREE.Vector3()).length();

/**
 * Returns the box of the whole scene at the start, and that of the action: the box that the moving
 * bodies keep to, with the box `marked`. A body that falls out of the world is not followed.
 */
function extents(run, figures, marked) {
  const { boxes } = figures;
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
  if (!marked.isEmpty()) action.union(marked.clone().intersect(reach));
  // Scenery is framed too, unless it dwarfs the action, as a floor does.
  const size = diagonal(action);
  boxes.forEach((own, body) => {
    box.copy(own).applyMatrix4(figures.poseOf(body));
    const near = () => box.distanceToPoint(action.getCenter(new THREE.Vector3())) < size;
    if (!(tracks.of[body] >= 0) && diagonal(box) < 1.2 * size && near()) action.union(box);
  });
  return { whole, action: action.isEmpty() ? whole : action };
}

/** Returns the box of a cube about a point. */
const boxAbout = (point, half) => new THREE.Box3().expandByPoint(point).expandByScalar(half);

/** Returns the box of a body and its ghost, or of a joint's moving bodies. It may be empty. */
function selectionBox(run, figures, body, joint) {
  const moving = run.joints[joint]?.ends.filter((end) => run.tracks.of[end.body] >= 0);
  const box = new THREE.Box3();
  for (const each of moving?.map((end) => end.body) ?? (body < 0 ? [] : [body])) {
    const poses = [figures.isPresent(each) && figures.poseOf(each), figures.ghosts.get(each)];
    for (const pose of poses.filter(Boolean)) {
      box.union(figures.boxes[each].clone().applyMatrix4(pose));
    }
  }
  for (const anchor of joint < 0 ? [] : figures.anchorsOf(joint)) box.expandByPoint(anchor);
  return box;
}
