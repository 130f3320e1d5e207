project('omi-sim', 'c', 'cpp', 'cython',
  meson_version: '>=1.3',
  default_options: ['cpp_std=c++17', 'optimization=2', 'debug=false', 'b_ndebug=true'])

py = import('python').find_installation(pure: false)
fs = import('fs')

if meson.get_compiler('cpp').get_id() == 'msvc'
  error('MSVC lacks the vector extensions that the engine uses: set CC and CXX to GCC or Clang.')
endif

subdir('omi_physics/_core')

# A hash of the core's source, by which a checkout knows whether this build is its own.
configure_file(output: 'source.sha256', capture: true,
  command: [py, '-P', files('omi_physics/_util/checkout.py')],
  install_dir: py.get_install_dir() / 'omi_physics/_core', install_tag: 'python-runtime')

# A checkout that has been run from holds bytecode, and meson excludes only by exact path.
find_caches = '''
import glob, sys
print(*glob.glob("**/__pycache__", root_dir=sys.argv[1], recursive=True))
'''
foreach folder, package : {'omi_physics': 'omi_physics', 'cli': 'omi_sim'}
  caches = run_command(py, '-c', find_caches, meson.project_source_root() / folder, check: true)
  install_subdir(folder, install_dir: py.get_install_dir() / package, strip_directory: true,
    install_tag: 'python-runtime', exclude_directories: ['_core'] + caches.stdout().split())
endforeach
