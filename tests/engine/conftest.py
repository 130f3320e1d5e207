"""Cases that the engine gets wrong. They keep their right values; docs/accuracy.md has each."""

import pytest

KNOWN_LIMITS = {
    "test_a_thousand_kilometres_out_is_the_same[mesh-frustum]":
        "a rim tumbling on a mesh turns rounding into 4 mm within a second",
    "test_pellets_reach_a_thin_wall_and_do_not_pass_it[plane-cone]":
        "a blow that spins a body by several turns a step stops it 6 cm short",
    "test_pellets_reach_a_thin_wall_and_do_not_pass_it[kinematic_mesh-mesh]":
        "a concave mesh at over 50 m/s can pass through another mesh",
    "test_a_tumbling_shape_lands_without_sinking_or_gaining_energy[plane-mesh]":
        "a concave mesh that lands on a corner regains the energy of a 1.4 cm lift",
    "test_rocks_come_to_rest_on_rolling_ground[mesh]":
        "a concave mesh on a rough mesh can rock without coming to rest",
}


def pytest_collection_modifyitems(items):
    for item in items:
        if item.name in KNOWN_LIMITS:
            item.add_marker(pytest.mark.xfail(reason=KNOWN_LIMITS[item.name], strict=True))
