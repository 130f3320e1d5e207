cython_args = ['-3', '-X', 'cdivision=True,boundscheck=False,wraparound=False,infer_types=True',
  '-X', 'initializedcheck=False,auto_pickle=False,binding=False']

# The same bits everywhere: no fused multiply-add, which GCC's vectoriser emits even when told not
# to contract, and no library call behind a square root.
cpp_args = ['-ffp-contract=off', '-fno-tree-vectorize', '-fno-math-errno', '-fno-strict-aliasing',
  '-Wno-sign-compare']
cpp_args += meson.get_compiler('cpp').get_supported_arguments(
  '-Wno-maybe-uninitialized', '-Wno-class-memaccess',
  '-mstringop-strategy=libcall',  # `rep stos` is slow to start, and records are a few lines long
  '--param=max-inline-insns-single=1000', '--param=inline-unit-growth=1000',
  '--param=large-function-growth=1000', '--param=large-stack-frame-growth=100000')

modules = {
  '.': [],
  'api': ['guard', 'geometry', 'height_fields', 'height_editing',
    'inertia', 'arrays', 'arguments', 'write_tracking', 'columns', 'event_records', 'engine',
    'snapshots', 'editing', 'joint_editing', 'contact_hooks', 'body_queries', 'spatial_queries',
    'drives', 'kinematics', 'coupling_editing',
    'external_integrator', 'testing', 'tables', 'water'],
  'parts': ['entries', 'shape_cache', 'derived_columns', 'body_rows', 'body_maker', 'pushes'],
  'base': [],
  'maths': [],
  'shapes': ['bvh', 'quickhull', 'hull', 'mesh', 'height_grid'],
  'collision': ['dispatch', 'shape_queries', 'ray_cast'],
  'collision/convex': ['gjk', 'separation', 'clipping'],
  'collision/mesh': ['internal_edges', 'against_convex', 'against_mesh'],
  'dynamics': ['changes', 'placement', 'step'],
  'dynamics/bodies': ['integration', 'gravity_fields', 'ccd'],
  'dynamics/contacts': ['pairs', 'broadphase', 'memory_order', 'narrowphase', 'ghost_contacts',
    'events'],
  'dynamics/islands': ['joint_graph', 'constraint_list', 'builder', 'error_estimates',
    'tree_accuracy', 'solver_choice', 'sleep', 'couplings'],
  'dynamics/water': ['surfaces', 'immersion', 'basins', 'buoyancy'],
  'solver': [],
  'solver/soft': ['partition', 'coloring', 'coupled_mechanisms'],
  'solver/trees': [],
  'solver/direct': ['cholesky', 'gauss_seidel', 'newton', 'joint_rows', 'joint_loads',
    'contact_rows', 'manifold_updates', 'geometric_stiffness', 'error_control',
    'position_correction', 'rattle', 'equilibrium', 'direct_step', 'coupling_rows'],
  'solver/joint_space': ['joint_space_step'],
  'solver/impact': ['poisson', 'queue', 'rotor_impulses'],
  'game': ['shape_sweep', 'collide_and_slide', 'movers', 'characters', 'chassis', 'tyres',
    'cars', 'crafts', 'solid_characters'],
  'cooking': ['distance_field', 'pieces', 'simplify'],
  'drawing': ['raster', 'lighting'],
  'navigation': ['height_field', 'graph'],
}

foreach folder, names : modules
  package = folder == '.' ? 'omi_physics/_core' : 'omi_physics/_core' / folder
  py.install_sources(folder / '__init__.py', subdir: package)
  # These solvers' loops over six rows must be unrolled, and their lanes are single doubles.
  own_args = folder in ['solver/direct', 'solver/impact'] ? ['-O3', '-DOMI_ONE_LANE'] : []
  if folder == 'solver/joint_space'  # its loops are too short to be worth a call of memset
    own_args = ['-O3'] + meson.get_compiler('cpp').get_supported_arguments(
      '-fno-tree-loop-distribute-patterns')
  endif
  foreach name : names
    py.extension_module(name, folder / name + '.pyx',
      cython_args: cython_args, cpp_args: cpp_args + own_args, include_directories: 'include',
      dependencies: dependency('threads'), override_options: ['cython_language=cpp'],
      install: true, subdir: package)
    if fs.exists(folder / name + '.pyi')
      py.install_sources(folder / name + '.pyi', subdir: package)
    endif
  endforeach
endforeach

# The wide kernels, once for each instruction set. Never -march: it would bring fused multiply-add.
widths = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  widths += {'avx2': ['-mavx2', '-DOMI_AVX2']}
endif
# Inlining makes a kernel for each set of constant arguments, and GCC would not do it unasked.
inline_all = '-DCYTHON_INLINE=inline __attribute__((always_inline))'
# Instrumented and fully inlined, they would take many minutes to compile.
kernel_args = get_option('b_sanitize') == 'none' ? ['-O3', inline_all] : ['-fno-inline']
foreach name, flags : widths
  py.extension_module(name, 'solver/soft/soft_step.pyx',
    cython_args: cython_args + ['--module-name', 'omi_physics._core.solver.soft.' + name],
    cpp_args: cpp_args + flags + kernel_args, include_directories: 'include',
    dependencies: dependency('threads'), override_options: ['cython_language=cpp'],
    install: true, subdir: 'omi_physics/_core/solver/soft')
endforeach
