// An audit's areas and routes, drawn on the floor.

const LIFT = 0.03; // m above the collider, to clear a floor's mesh
const ROUTE_WIDTH = 0.14; // m
const AREAS = {
  walkable: { label: "Walkable", colour: "#2fd07a", opacity: 0.45 },
  unreachable: { label: "Out of reach", colour: "#8f7bff", opacity: 0.5 },
  pit: { label: "Pit", colour: "#ffb000", opacity: 0.65 },
  hole: { label: "Hole", colour: "#ff2d3d", opacity: 0.85 },
};
const ROUTES = {
  true: { label: "Route", colour: "#ffffff" },
  false: { label: "Blocked route", colour: "#ff6fb5" },
}; // by whether it arrives

/** Returns the corners of the triangles of a level band along some points. */
function ribbon(points) {
  return points.slice(1).flatMap((to, i) => {
    const from = points[i];
    const along = to
      .clone()
      .sub(from)
      .setY(0)
      .setLength(ROUTE_WIDTH / 2);
    const corner = (point, on, aside) => [
      point.x + on * along.x - aside * along.z,
      point.y + LIFT,
      point.z + on * along.z + aside * along.x,
    ];
    const [a, b] = [corner(from, -0.5, -1), corner(from, -0.5, 1)];
    const [c, d] = [corner(to, 0.5, 1), corner(to, 0.5, -1)];
    return [a, b, c, a, c, d].flat();
  });
}

/** The areas and the routes. `box` bounds them, and `points` are some places on walkable floor. */
class Floors extends THREE.Group {
  constructor({ annotations, areaCorners }) {
    super();
    this.box = new THREE.Box3();
    this.points = [];
    const total = areaCorners.length / 3;
    let first = 0;
    const areas = annotations.areas.map(({ kind, count }) => {
      const numbers = new Float32Array(9 * count).map(
        (_, i) => areaCorners[(i % 3) * total + first + Math.floor(i / 3)] + (i % 3 === 1) * LIFT,
      );
      first += 3 * count;
      if (kind === "walkable") this.#addPoints(numbers, count);
      return this.#item(numbers, AREAS[kind].colour, AREAS[kind].opacity, IN_FRONT);
    });
    const routes = annotations.routes.map(({ points, arrives }) => {
      const numbers = ribbon(points.map((point) => new THREE.Vector3(...point)));
      return this.#item(numbers, ROUTES[arrives].colour, 1, { depthTest: false });
    });
    [this.areas, this.routes] = [areas, routes].map((items) =>
      new Batches(items).place(() => this.matrix),
    );
    for (const batch of this.routes.children) batch.renderOrder = 1;
    this.add(this.areas, this.routes);
  }

  #item(numbers, colour, opacity, more) {
    const geometry = geometryOf(numbers);
    geometry.computeBoundingBox();
    this.box.union(geometry.boundingBox);
    const material = glass(colour, opacity, { side: THREE.DoubleSide, ...more });
    return { body: -1, offset: this.matrix, geometry, material };
  }

  /** Adds a point at waist height above each of a few triangles. */
  #addPoints(numbers, count) {
    for (const triangle of spread([...Array(count).keys()], SIGHT_LINES)) {
      const [a, b, c] = [0, 3, 6].map((i) =>
        new THREE.Vector3().fromArray(numbers, 9 * triangle + i),
      );
      this.points.push(a.add(b).add(c).divideScalar(3).add({ x: 0, y: 1, z: 0 }));
    }
  }

  update(shown) {
    this.areas.visible = shown.areas;
    this.routes.visible = shown.routes;
  }
}
