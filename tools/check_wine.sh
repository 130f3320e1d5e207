#!/usr/bin/env bash
# Installs the Windows wheel in a Python for Windows, in build/wine, and runs under Wine: scenes/
# against their baselines, the hashes against those of PYTHON, a Linux install of the same source,
# and the tests. Needs micromamba, and Debian's: apt-get install --no-install-recommends wine64 wine
# Usage: [WHEEL=FILE] [PYTHON=FILE] tools/check_wine.sh [PYTEST ARGUMENTS]
#   (default: the wheel in dist/, .venv/bin/python, and the tests of the engine and the commands)
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
wheel=${WHEEL:-$(ls -t "$checkout"/dist/*win_amd64.whl 2>/dev/null | head -1 || true)}
[ -f "$wheel" ] || { echo "no wheel; run: python3 -m tools.make_wheels windows-x86_64"; exit 1; }
wheel=$(realpath "$wheel")
native=$(realpath -s "${PYTHON:-$checkout/.venv/bin/python}")
cd "$checkout"
work=$PWD/build/wine

# NumPy 2 needs Microsoft's C runtime, which conda-forge puts beside python.exe, and not Wine's.
export WINEPREFIX=$work/prefix WINEDEBUG=-all
export WINEDLLOVERRIDES='mscoree,mshtml=;winedbg.exe=d;ucrtbase=n,b'
trap 'wineserver -k || true' EXIT  # the server of this prefix only

# Runs a Windows program. Through pipes, because Python cannot start on a Linux file as its output.
windows() {
    : | env -u CI -u PYTHONPATH -u PYTHONDONTWRITEBYTECODE PYTHONPYCACHEPREFIX="Z:$work/bytecode" \
        wine "$work/python/$1" "${@:2}" 2>&1 | cat
}

if [ ! -e "$work/ready" ]; then
    rm -rf "$work"
    micromamba create -qy -p "$work/python" --override-channels -c conda-forge --platform win-64 \
        python=3.11
    rm -rf "$work/python/lib"  # Linux's place for pip, which would hide Lib from Windows
    # pip judges a package's conditions by Linux, so colorama is named. rapier3d does not load on
    # Wine 8.
    "$native" -m pip install -q --target "$work/python/Lib/site-packages" --no-compile \
        --platform win_amd64 --python-version 3.11 --only-binary :all: \
        pip colorama numpy click rich pillow scipy trimesh mapbox-earcut charset-normalizer \
        platformdirs matplotlib av pytest hypothesis markdown-it-py pygltflib playwright
    touch "$work/ready"
fi
# Started now, Wine's services hold none of the pipes below open, and serve every command.
mkdir -p "$WINEPREFIX"
wineserver --persistent
wineboot --init >"$work/wineboot.log" 2>&1
windows python.exe -m pip install -q --no-index --no-deps --no-compile --force-reinstall \
    --no-warn-script-location "Z:$wheel"

windows Scripts/omi-sim.exe check scenes/ --jobs 2
"$native" tools/print_hashes.py >"$work/linux.txt"
windows python.exe tools/print_hashes.py | tee "$work/windows.txt"
diff "$work/linux.txt" "$work/windows.txt"
echo "Windows and Linux agree on $(wc -l <"$work/windows.txt") hashes"

(($#)) || set -- tests/core tests/world tests/cli
windows python.exe -m pytest "$@"
