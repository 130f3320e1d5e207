project('omi-sim', 'c', 'cpp', 'cython',
  meson_version: '>=1.2',
  default_options: ['cpp_std=c++17', 'optimization=2', 'debug=false', 'b_ndebug=true'])

py = import('python').find_installation(pure: false)
fs = import('fs')

if meson.get_compiler('cpp').get_id() == 'msvc'
  error('MSVC lacks the vector extensions that the engine uses: set CC and CXX to GCC or Clang.')
endif

subdir('omi_physics/_core')

install_subdir('omi_physics', install_dir: py.get_install_dir(), install_tag: 'python-runtime',
  exclude_directories: ['_core'])
install_subdir('cli', install_dir: py.get_install_dir() / 'omi_sim', strip_directory: true,
  install_tag: 'python-runtime')
