"""Writes small USD layers for tests, and checks layers with OpenUSD's own validators."""

import pytest

from omi_physics.scene.loading import read_layout

Usd = pytest.importorskip("pxr.Usd")
UsdValidation = pytest.importorskip("pxr.UsdValidation")

BODY, COLLIDER, MASS = "PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"


def prim(kind, name, *lines, apis=(), metadata=""):
    """Returns the text of a prim. `lines` are its properties and children."""
    if apis:
        metadata += "\nprepend apiSchemas = [" + ", ".join(f'"{api}"' for api in apis) + "]"
    return f'def {kind} "{name}" (\n{metadata}\n) {{\n' + "\n".join(lines) + "\n}\n"


def placed(**ops):
    """Returns the properties of a transform, outermost op first."""
    lines = [f"double{3 if isinstance(v, tuple) else ''} xformOp:{k} = {v}" for k, v in ops.items()]
    order = ", ".join(f'"xformOp:{name}"' for name in ops)
    return "\n".join([*lines, f"uniform token[] xformOpOrder = [{order}]"])


def ball(name, *lines, apis=()):
    """Returns a dynamic sphere, whose radius is 1 unless `lines` say otherwise."""
    return prim("Sphere", name, *lines, apis=[BODY, COLLIDER, *apis])


def layer(path, *prims, metadata="metersPerUnit = 1"):
    """Writes a text layer, and returns its path."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#usda 1.0\n(\n{metadata}\n)\n" + "\n".join(prims), "utf-8")
    return path


def read(folder, *prims, **options):
    """Returns the spec of a layer of these prims."""
    return read_layout(layer(folder / "scene.usda", *prims, **options))


def by_name(spec):
    return {body.name: body for body in spec.bodies}


def losses(spec):
    return [found for found in spec.diagnostics if found.code == "conversion-loss"]


def validator_findings(path):
    """Returns the message of each error and warning from all of OpenUSD's validators."""
    registry = UsdValidation.ValidationRegistry()
    validators = registry.GetOrLoadAllValidators()
    assert sum("usdPhysicsValidators" in each.GetMetadata().name for each in validators) >= 4
    found = UsdValidation.ValidationContext(validators).Validate(Usd.Stage.Open(str(path)))
    return [each.GetMessage() for each in found]
