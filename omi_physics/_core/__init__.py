"""The rigid-body engine, in Cython. It is private, and trusts the Python layer to check arguments.

    api/        What Python calls
    parts/      The compiled halves of the parts of a world, which do check arguments
    dynamics/   The world's records and the stages of a step
    solver/     The soft step, the direct solver and the impact solver
    collision/  Contact manifolds, shape casts and ray casts
    shapes/     Convex hulls, triangle meshes and the BVH
    game/       Characters and vehicles
    maths/      Vectors, quaternions and SIMD lanes
    base/       Containers, a clock, prefetching and record layouts
    include/    The C++ headers under those two, the thread pool, the memory guard and the platform
    tuning.pxd  The tolerances and limits

Start with `dynamics/records.pxd`, `dynamics/world.pxd` and `dynamics/step.pyx`. A module's `.pxd`
is its interface, and states the contract of each function.

An install compiles the modules into a few binaries, such as `_api`. There `api/engine.py` and its
like are generated, and only take their names from one of those: see docs/building.md.
"""

from .._util.checkout import find_compiled_core

# A source checkout has no compiled modules, so there they come from the installed package.
__path__[0] = find_compiled_core(__path__[0])
