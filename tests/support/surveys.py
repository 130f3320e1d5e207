"""Builds small levels, and surveys their ground."""

from omi_physics.audit.ground import Place, survey_ground
from omi_physics.gltf.core.packing import glb_bytes
from omi_physics.scene import load_scene
from omi_physics.scene._config.audit import AuditCharacter

from .generated_levels import LevelBuilder


def survey(level, start=None, *goals, **character):
    """Surveys a LevelBuilder, an Asset or a scene's source. A place is a point or a body's name."""
    asset = level.asset() if isinstance(level, LevelBuilder) else level
    scene = load_scene(glb_bytes(asset) if hasattr(asset, "append") else asset)

    def place(given):
        if isinstance(given, str):
            return Place(given, tuple(scene.world.position[scene.body(given)]), scene.body(given))
        return Place("place", level.placed(given) if isinstance(level, LevelBuilder) else given)

    return survey_ground(scene, AuditCharacter(**character), start and place(start),
                         [place(goal) for goal in goals])


def faults(found):
    """Returns the errors and warnings of a survey."""
    return [each for each in found.findings if each.severity != "info"]


def hall(floor=True, gap=0.0, degrees=0.0, offset=(0, 0, 0), overhang=0.0):
    """Returns a walled hall from x = -6 to 6 and z = -3 to 3, with a `gap` in its wall at z = 3."""
    level = LevelBuilder(degrees, offset)
    if floor:
        level.box("Floor", (0, -0.1, 0), (12.4 + 2 * overhang, 0.2, 6.4 + 2 * overhang))
    level.box("Wall", (0, 1.5, -3.1), (12.4, 3, 0.2))
    for sign in (-1, 1):
        level.box("Wall", (6.1 * sign, 1.5, 0), (0.2, 3, 6))
        level.box("Wall", ((3.1 + gap / 4) * sign, 1.5, 3.1), (6.2 - gap / 2, 3, 0.2))
    return level


def divided_hall(width=1.2, height=2.2, **options):
    """Returns a hall with a wall across it at x = 0, which has a doorway in its middle."""
    level = hall(**options)
    for sign in (-1, 1):
        level.box("Jamb", (0, 1.5, (1.5 + width / 4) * sign), (0.2, 3, 3 - width / 2))
    level.box("Lintel", (0, (3 + height) / 2, 0), (0.2, 3 - height, width))
    return level
