"""A small game on OpenGLContext's physics, which prints what happened as JSON."""

import json
import time

import numpy as np
from OpenGLContext.move.physicsplatform import PhysicsViewPlatform
from OpenGLContext.move.physicswalk import _clearance
from OpenGLContext.physics.heightfield import HeightFieldColliders
from OpenGLContext.physics.manager import PhysicsManager
from OpenGLContext.physics.threaded import ThreadedPhysicsManager
from OpenGLContext.scenegraph.physicsbody import PhysicsBody
from OpenGLContext.scenegraph.terrain.heightfield import HeightField
from OpenGLContext.scenegraph.transform import Transform

from omi_physics import model


def terrain_of(manager):
    """A level field, 128 m across and 2 m up, in chunks of 16 m."""
    field = HeightField(np.full((33, 33), 0.5), extent=128, relief=4)
    return HeightFieldColliders(manager.world, field, reach=4, chunk=16)


def add_box(manager, position, type=model.DYNAMIC, size=(1, 1, 1)):
    world = manager.world
    collider = model.Collider(world.add_shape(model.Shape.box(size)),
                              world.add_material(model.MATERIAL_PRESETS["wood"]))
    node = Transform(translation=position, rotation=(0, 1, 0, 0.5 * (type == model.DYNAMIC)))
    return manager.add(PhysicsBody(node, model.Motion(type, mass=3), collider))


def drop_boxes():
    manager = PhysicsManager(default_linear_damping=0, default_angular_damping=0)
    terrain, drops = terrain_of(manager), []
    for x in (-40, 8, 40):
        terrain.update((x, 0, 8))
        box, heard = add_box(manager, (x, 4.5, 8)), []
        manager.events.subscribe(heard.append, body=box, phases=("begin", "end"))
        for _ in range(120):
            manager.advance(1 / 60)
        drop = {"position": box.transform.translation.tolist(),
                "rotation": box.transform.rotation.tolist(),
                "bodies": manager.world.live_body_count}
        manager.remove(box)
        manager.advance(1 / 60)
        drops.append(drop | {"approach": heard[0].approach, "normal": heard[0].normal.tolist(),
                             "is_box": heard[0].body is box, "last": heard[-1].reason})
    return drops


def drop_on_a_thread():
    manager, heard = ThreadedPhysicsManager(), []
    terrain_of(manager).update((8, 0, 8))
    box = add_box(manager, (8, 2.6, 8))
    manager.events.subscribe(heard.append, body=box)
    manager.start()
    deadline = time.monotonic() + 30
    while not heard and time.monotonic() < deadline:
        time.sleep(0.01)
        manager.advance(0.01)
    manager.stop()
    return [each.phase for each in heard[:1]]


def walk_to_a_wall():
    manager = PhysicsManager()
    terrain_of(manager).update((8, 0, 8))
    add_box(manager, (8, 4, 3), model.STATIC, (8, 4, 4))
    walker = PhysicsViewPlatform(manager.world)
    walker.bind((8, 4, 8))
    free = [_clearance(walker.character, 0.3)]
    walker.set_move(forward=1)
    for _ in range(90):
        walker.update(1 / 60)
    return {"feet": walker.feet_position(), "free": [*free, _clearance(walker.character, 0.3)]}


print(json.dumps({"drops": drop_boxes(), "threaded": drop_on_a_thread(), "walk": walk_to_a_wall()}))
