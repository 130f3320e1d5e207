"""The severity of each diagnostic code that loading, validating and converting can give.

docs/diagnostics.md explains each code and its cure.
"""

from __future__ import annotations

from ..diagnostics import Severity

_ERRORS = """
    unreadable not-gltf cut-off too-large forbidden-uri bad-compression missing-extra bad-hierarchy
    invalid-value missing-field dangling-index unsupported-dialect conflicting-fields
    unsupported-version
    degenerate-shape bad-trigger no-physics unknown-engine engine-cannot
    newer-extras
    invalid-model missing-file needs-xacro
"""
_WARNINGS = """
    repaired-file newer-gltf
    unknown-field not-simulated undeclared-extension outside-scene missing-motion-type
    godot-drive godot-clockwise infinite-number
    assumed-units kept-as-custom-data visuals-left-out
    godot-stiffness godot-3-capsule godot-inertia blender-vectors capsule-too-short partial-inertia
    ignored-field zero-scale non-uniform-scale flat-hull deformed-mesh no-collider idle-joint
    idle-coupling
    animation-ignored starts-overlapping joint-frames-apart center-of-mass-outside
    touches-nothing flat-shape unknown-extension inertia-kept
    impossible-inertia extreme-mass-ratio godot-misreads-capsule combine-overridden
    moving-trimesh image-left-behind needs-add-on conversion-loss engine-approximates
    missing-visual computed-mass limit-excludes-start approximated-shape
"""
_INFOS = """
    legacy-dialect animated-body sheared-box other-scene
    never-touched default-material unused-shape wheel-width
    massless-link not-imported start-keyframe
"""

SEVERITY: dict[str, Severity] = {
    **dict.fromkeys(_ERRORS.split(), "error"),
    **dict.fromkeys(_WARNINGS.split(), "warning"),
    **dict.fromkeys(_INFOS.split(), "info"),
}
