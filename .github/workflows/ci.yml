name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # Every check, with the browser's tests. Debian, since Ubuntu has Chromium only as a snap.
  linux:
    runs-on: ubuntu-latest
    container:
      image: python:3.11-bookworm
      options: --init --shm-size=2g
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
      - run: bash .ci/run

  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      # Windows' runners have no OpenGL that napari can use.
      - uses: pyvista/setup-headless-display-action@v4
        if: runner.os == 'Windows'
      - run: python -m pip install -e ".[qt,test]"
      - name: Check that the docks' tests will have a window
        run: python -c "import sys, napari_nnseg.cli.demo as demo; sys.exit(demo.window_obstacle())"
      - run: python -m pytest -rs
        env:
          CI: "false" # So that the browser's tests may skip.
