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
if host_machine.system() == 'windows'
  cpp_args += '-D_USE_MATH_DEFINES'
endif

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

# An install joins the modules into these units, by their top folder: see tools/join_core.py. A unit
# may cimport from those before it. `parts` imports Python code that imports `api`.
units = {
  '_dynamics': ['shapes', 'collision', 'dynamics'],
  '_solvers': ['solver'],
  '_api': ['api', 'game', 'cooking', 'drawing', 'navigation'],
  '_parts': ['parts'],
}
joined = get_option('joined')

# These solvers' loops over six rows must be unrolled, and their lanes are single doubles.
one_lane_args = ['-O3', '-DOMI_ONE_LANE']
# The joint-space solver's loops are too short to be worth a call of memset.
no_memset = meson.get_compiler('cpp').get_supported_arguments('-fno-tree-loop-distribute-patterns')
common = {'include_directories': include_directories('include'),
  'dependencies': dependency('threads'), 'override_options': ['cython_language=cpp'],
  'install': true}
if joined
  common += {'limited_api': '3.11'}  # unless python.allow_limited_api is false
endif
if host_machine.system() == 'windows' and meson.get_compiler('cpp').get_id() == 'gcc'
  common += {'link_args': ['-static']}  # Python would not find MinGW's DLLs
  cpp_args += '-Wa,-muse-unaligned-vector-move'  # GCC's bug 54412 misaligns the stack for AVX2
endif

foreach folder, names : modules
  package = folder == '.' ? 'omi_physics/_core' : 'omi_physics/_core' / folder
  py.install_sources(folder / '__init__.py', subdir: package)
  own_args = folder in ['solver/direct', 'solver/impact'] ? one_lane_args : []
  if folder == 'solver/joint_space'
    own_args = ['-O3'] + no_memset
  endif
  foreach name : names
    if not joined
      py.extension_module(name, folder / name + '.pyx', cython_args: cython_args,
        cpp_args: cpp_args + own_args, subdir: package, kwargs: common)
    endif
    if fs.exists(folder / name + '.pyi')
      py.install_sources(folder / name + '.pyi', subdir: package)
    endif
  endforeach
endforeach

if joined
  members = []
  outputs = ['_core']  # the facades, which are installed over the package
  foreach unit, folders : units
    paths = []
    foreach folder, names : modules
      foreach name : folder.split('/')[0] in folders ? names : []
        paths += folder / name
      endforeach
    endforeach
    members += unit + '=' + ','.join(paths)
    outputs += [unit + '.pxd', unit + '.pyx']
  endforeach
  members += '_kernels=solver/soft/soft_step'
  outputs += ['_kernels.pxd', '_kernels.pyx']
  install_dirs = [py.get_install_dir() / 'omi_physics']
  foreach _ : range(outputs.length() - 1)
    install_dirs += false
  endforeach
  sources = custom_target('joined sources', output: outputs, build_always_stale: true,
    command: [py, files('../../tools/join_core.py'), meson.current_source_dir(), '@OUTDIR@', members],
    install: true, install_dir: install_dirs, install_tag: 'python-runtime')

  cpp_of = {}
  foreach unit : units.keys() + ['_kernels']
    cpp_of += {unit: custom_target(output: unit + '.cpp', depfile: unit + '.cpp.dep',
      depends: sources,
      command: [meson.get_compiler('cython').cmd_array(), '--cplus', '--depfile', cython_args,
        '-X', 'emit_code_comments=False', '-I', meson.project_build_root(),
        '--module-name', 'omi_physics._core.' + unit, '@OUTDIR@' / unit + '.pyx', '-o', '@OUTPUT@'])}
  endforeach
  foreach unit : units.keys()
    py.extension_module(unit, cpp_of[unit], subdir: 'omi_physics/_core', kwargs: common,
      cpp_args: cpp_args + (unit == '_solvers' ? one_lane_args + no_memset : []))
  endforeach
endif

# The wide kernels, once for each instruction set. Never -march: it would bring fused multiply-add.
widths = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  widths += {'avx2': ['-mavx2', '-DOMI_AVX2']}
endif
# Inlining makes a kernel for each set of constant arguments, and GCC would not do it unasked.
inline_all = '-DCYTHON_INLINE=inline __attribute__((always_inline))'
# Instrumented and fully inlined, they would take many minutes to compile.
kernel_args = get_option('b_sanitize') == 'none' ? ['-O3', inline_all] : ['-fno-inline']
# These two passes of GCC's take quadratic time in functions so large, and gain nothing.
if meson.get_compiler('cpp').get_id() == 'gcc'
  kernel_args += ['-fno-gcse', '-fno-gcse-after-reload']
endif
package = 'omi_physics/_core/solver/soft'
foreach name, flags : widths
  if joined
    py.extension_module(name, cpp_of['_kernels'], subdir: package, kwargs: common,
      cpp_args: cpp_args + flags + kernel_args + ['-DPyInit__kernels=PyInit_' + name])
  else
    py.extension_module(name, 'solver/soft/soft_step.pyx', subdir: package, kwargs: common,
      cython_args: cython_args + ['--module-name', 'omi_physics._core.solver.soft.' + name],
      cpp_args: cpp_args + flags + kernel_args)
  endif
endforeach
