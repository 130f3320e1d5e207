#!/usr/bin/env bash
# Installs the aarch64 wheel in build/aarch64, prints its hashes under qemu, and compares them with
# those of PYTHON, an x86-64 install of the same source. Needs Debian's qemu-user.
# Usage: [WHEEL=FILE] tools/check_aarch64.sh [PYTHON]   (default: in dist/, and .venv/bin/python)
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
wheel=${WHEEL:-$(ls -t "$checkout"/dist/*manylinux*_aarch64.whl 2>/dev/null | head -1 || true)}
[ -f "$wheel" ] || { echo "no wheel; run: python3 -m tools.make_wheels linux-aarch64"; exit 1; }
wheel=$(realpath "$wheel")
native=$(realpath -s "${1:-$checkout/.venv/bin/python}")
cd "$checkout"
work=$PWD/build/aarch64
root=$work/root

# Unpacks Debian's arm64 Python. apt keeps its lists in our folder and installs nothing.
unpack_python() {
    mkdir -p "$work"/apt/{lists,archives}/partial "$root"
    touch "$work/apt/status"
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o Dir::State="$work/apt" -o Dir::State::status="$work/apt/status" -o Dir::Cache="$work/apt"
        -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=true)
    "${apt[@]}" update
    "${apt[@]}" install -y --download-only --no-install-recommends python3 libstdc++6
    for package in "$work"/apt/archives/*.deb; do dpkg-deb -x "$package" "$root"; done
}

# Runs it on a plain ARMv8.0 core: emulating the default one's pointer authentication is slow.
emulated() {
    PYTHONPATH=$work/site qemu-aarch64 -cpu cortex-a72 -L "$root" "$root/usr/bin/python3" "$@"
}

[ -e "$root/usr/bin/python3" ] || unpack_python
rm -rf "$work/site"
# pip compiles the bytecode, which would be slow under qemu.
"$native" -m pip install -q --target "$work/site" --only-binary :all: \
    --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
    --python-version "$(emulated -c 'import platform; print(platform.python_version())')" "$wheel"

"$native" tools/print_hashes.py >"$work/x86-64.txt"
emulated tools/print_hashes.py | tee "$work/aarch64.txt"
diff "$work/x86-64.txt" "$work/aarch64.txt"
echo "aarch64 and x86-64 agree on $(wc -l <"$work/aarch64.txt") hashes"
