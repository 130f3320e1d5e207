"""Reads what an open replay page shows."""

import base64
import io

import numpy as np
from PIL import Image

DRAWN = """([name, layer]) => {
  replay.draw();
  const body = replay.run.bodies.findIndex((each) => each.name === name);
  for (const batch of replay.figures.drawn[layer].children) {
    const index = batch.userData.members.findIndex((member) => member.body === body);
    if (index < 0) continue;
    const matrix = new THREE.Matrix4();
    batch.getMatrixAt(index, matrix);
    matrix.premultiply(batch.matrixWorld);
    const at = new THREE.Vector3().setFromMatrixPosition(matrix);
    const { x, y } = at.clone().project(replay.stage.camera);
    const { clientWidth, clientHeight } = replay.stage.canvas;
    return {
      matrix: matrix.setPosition(at.add(new THREE.Vector3(...replay.run.origin))).elements,
      pixel: [((1 + x) * clientWidth) / 2, ((1 - y) * clientHeight) / 2],
    };
  }
}"""

_PIXEL = """(point) => {
  replay.draw();
  const at = new THREE.Vector3(...point).sub(new THREE.Vector3(...replay.run.origin));
  return replay.stage.pixelOf(at);
}"""


def drawn(page, name, layer="meshes"):
    return np.reshape(page.evaluate(DRAWN, [name, layer])["matrix"], (4, 4)).T


def scrub(page, frame):
    page.locator("#scrub").fill(str(frame))
    page.evaluate("replay.draw()")


def picture(page):
    """Straight from the canvas: a screenshot waits for several frames of a slow renderer."""
    text = page.evaluate("replay.draw(), replay.stage.canvas.toDataURL()").partition(",")[2]
    return np.array(Image.open(io.BytesIO(base64.b64decode(text))), int)


def text(page, selector):
    """Returns an element's text, without waiting for the browser's next frame."""
    page.evaluate("replay.draw()")
    return page.inner_text(selector)


def values(page):
    """Returns the values of the selected body or joint, by label."""
    page.evaluate("replay.draw()")
    return dict(zip(*(page.locator(tag).all_text_contents() for tag in ("dt", "dd")), strict=True))


def pixel(page, point):
    """Returns the x and y on the canvas of a point in the world, or None if it is out of view."""
    return page.evaluate(_PIXEL, np.asarray(point, float).tolist())


def colour(page, point):
    """Returns the red, green and blue that are drawn where a point in the world is."""
    x, y = pixel(page, point)
    return picture(page)[int(y), int(x), :3]


def click_at(page, point):
    """Clicks the view where a point in the world is."""
    (x, y), view = pixel(page, point), page.locator("#view").bounding_box()
    page.mouse.click(view["x"] + x, view["y"] + y)


def target(page):
    """Returns the point in the world that the camera looks at."""
    at = page.evaluate("replay.draw(), replay.stage.controls.target.toArray()")
    return np.add(at, page.evaluate("replay.run.origin"))


def choose(page, name):
    """Types a name into the field, and presses Enter."""
    page.fill("#find", name)
    page.keyboard.press("Enter")
