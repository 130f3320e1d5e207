cython_args = ['-3', '-X', 'cdivision=True,boundscheck=False,wraparound=False,infer_types=True',
  '-X', 'initializedcheck=False,auto_pickle=False,binding=False']
cpp = meson.get_compiler('cpp')

# The same bits everywhere: no fused multiply-add, which GCC's vectoriser emits even when told not
# to contract, and no library call behind a square root.
cpp_args = ['-ffp-contract=off', '-fno-tree-vectorize', '-fno-math-errno', '-fno-strict-aliasing',
  '-Wno-sign-compare']
cpp_args += cpp.get_supported_arguments(
  '-Wno-maybe-uninitialized', '-Wno-class-memaccess',
  '-mstringop-strategy=libcall')  # `rep stos` is slow to start, and records are a few lines long
# Instrumented code that is inlined and unrolled as well would take many minutes to compile.
sanitized = get_option('b_sanitize') != 'none'
unroll_args = sanitized ? [] : ['-O3']
if not sanitized
  cpp_args += cpp.get_supported_arguments(
    '--param=max-inline-insns-single=1000', '--param=inline-unit-growth=1000',
    '--param=large-function-growth=1000', '--param=large-stack-frame-growth=100000')
endif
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

joined = get_option('joined')

# The direct and impact solvers' loops over six rows must be unrolled, and their lanes are single
# doubles. The joint-space solver's loops are too short to be worth a call of memset.
one_lane_args = unroll_args + ['-DOMI_ONE_LANE']
no_memset_args = cpp.get_supported_arguments('-fno-tree-loop-distribute-patterns')
folder_args = {'solver/direct': one_lane_args, 'solver/impact': one_lane_args,
  'solver/joint_space': unroll_args + no_memset_args}

# Code that handles Python objects is mostly paths for errors, on which these passes are wasted.
glue_args = cpp.get_id() != 'gcc' ? [] : ['-fno-gcse', '-fno-rerun-cse-after-loop',
  '-fno-crossjumping', '-fno-tree-tail-merge', '-fno-thread-jumps', '-fno-schedule-insns2']

# An install joins the modules into units, with tools/join_core.py. A unit may cimport only from
# those before it. `_parts` stands apart because it imports Python code that imports `_api`.
units = {'_dynamics': [], '_solvers': one_lane_args + no_memset_args, '_api': glue_args,
  '_parts': glue_args}
# By a module's path, or else by its top folder.
unit_of = {'shapes': '_dynamics', 'collision': '_dynamics', 'dynamics': '_dynamics',
  'solver': '_solvers', 'dynamics/step': '_solvers', 'api': '_api', 'game': '_api',
  'cooking': '_api', 'drawing': '_api', 'navigation': '_api', 'parts': '_parts'}

common = {'include_directories': include_directories('include'), 'install': true,
  'dependencies': dependency('threads'), 'override_options': ['cython_language=cpp']}
if host_machine.system() == 'windows' and cpp.get_id() == 'gcc'
  common += {'link_args': ['-static']}  # Python would not find MinGW's DLLs
  cpp_args += '-Wa,-muse-unaligned-vector-move'  # GCC's bug 54412 misaligns the stack for AVX2
endif

members = []  # of the units, each as UNIT=MODULE
foreach folder, names : modules
  package = folder == '.' ? 'omi_physics/_core' : 'omi_physics/_core' / folder
  py.install_sources(folder / '__init__.py', subdir: package)
  foreach name : names
    path = folder / name
    members += unit_of.get(path, unit_of[folder.split('/')[0]]) + '=' + path
    if not joined
      py.extension_module(name, path + '.pyx', subdir: package, kwargs: common,
        cython_args: cython_args, cpp_args: cpp_args + folder_args.get(folder, []))
    endif
    if fs.exists(path + '.pyi')
      py.install_sources(path + '.pyi', subdir: package)
    endif
  endforeach
endforeach

if joined
  common += {'limited_api': '3.11'}  # unless python.allow_limited_api is false
  # A module's initialisation is long, and runs once.
  unoptimised = cpp.get_id() == 'gcc' ? 'optimize("O0")' : 'optnone'
  cpp_args += f'-DCYTHON_SMALL_CODE=__attribute__((cold, @unoptimised@))'

  all_units = []
  foreach unit, _ : units  # `keys()` would sort them
    all_units += unit
  endforeach
  all_units += '_kernels'
  outputs = ['_core']  # a folder of Python modules, which is installed over the package
  install_dirs = [py.get_install_dir() / 'omi_physics']
  foreach unit : all_units
    outputs += [unit + '.pyx', unit + '.pxd']
    install_dirs += [false, false]
  endforeach
  sources = custom_target('joined sources', output: outputs, build_always_stale: true,
    command: [py, files('../../tools/join_core.py'), meson.current_source_dir(), '@OUTDIR@',
      ','.join(all_units), members, '_kernels=solver/soft/soft_step'],
    install: true, install_dir: install_dirs, install_tag: 'python-runtime')

  cpp_of = {}
  foreach i : range(all_units.length())
    unit = all_units[i]
    cpp_of += {unit: custom_target('the C++ of ' + unit, input: sources[2 * i + 1],
      output: unit + '.cpp', depfile: unit + '.cpp.dep',
      command: [py, files('../../tools/translate_unit.py'), '--cplus', '--depfile', cython_args,
        '-X', 'emit_code_comments=False', '-I', meson.project_build_root(),
        '--module-name', 'omi_physics._core.' + unit, '@INPUT@', '-o', '@OUTPUT@'])}
  endforeach
  foreach unit, own_args : units
    py.extension_module(unit, cpp_of[unit], subdir: 'omi_physics/_core', kwargs: common,
      cpp_args: cpp_args + own_args)
  endforeach
endif

# The wide kernels, once for each instruction set. Never -march: it would bring fused multiply-add.
widths = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  widths += {'avx2': ['-mavx2', '-DOMI_AVX2']}
endif
# Inlining makes a kernel for each set of constant arguments, and GCC would not do it unasked.
inline_all = '-DCYTHON_INLINE=inline __attribute__((always_inline))'
kernel_args = sanitized ? ['-fno-inline'] : ['-O3', inline_all]
# These two passes of GCC's take quadratic time in functions so large, and gain nothing.
if cpp.get_id() == 'gcc'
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
