# Builds the wheels on Linux, and tests each on its own system. It publishes nothing: the wheels
# are the run's artifacts. See docs/wheels.md.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        platform: [linux-x86_64, linux-aarch64, windows-x86_64, macos-arm64, macos-x86_64]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
      - run: |
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends llvm
      - run: python -m tools.make_wheels ${{ matrix.platform }}
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.platform }}
          path: dist/*.whl
          if-no-files-found: error

  test:
    needs: build
    runs-on: ${{ matrix.system.runner }}
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
        system:
          - {platform: linux-x86_64, runner: ubuntu-24.04}
          - {platform: linux-aarch64, runner: ubuntu-24.04-arm}
          - {platform: windows-x86_64, runner: windows-2025}
          - {platform: macos-arm64, runner: macos-15}
          - {platform: macos-x86_64, runner: macos-15-intel}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/download-artifact@v4
        with:
          name: wheel-${{ matrix.system.platform }}
          path: dist
      - name: Install the wheel, check the scenes and print the hashes
        env:
          BIN: ${{ runner.os == 'Windows' && '.venv/Scripts' || '.venv/bin' }}
        run: |
          python -m venv .venv
          "$BIN/pip" install dist/*.whl
          "$BIN/omi-sim" check scenes/ --jobs 2
          "$BIN/python" tools/print_hashes.py | tee hashes.txt
      - uses: actions/upload-artifact@v4
        with:
          name: hashes-${{ matrix.system.platform }}-${{ matrix.python }}
          path: hashes.txt
      # Without CI, a test whose outside program is missing skips.
      - run: env -u CI python tools/run_tests.py -n auto tests/core tests/world tests/cli

  same-hashes:
    needs: test
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: hashes-*
      - run: diff --from-file hashes-linux-x86_64-3.11/hashes.txt hashes-*/hashes.txt
