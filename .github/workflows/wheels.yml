# Builds the source archive, and builds and tests a wheel on each platform. The settings are in pyproject.toml.
name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        # Kernels cannot be cross-compiled, so each platform has its own runner.
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    env:
      # The public test collections are not in the repository, and with CI=true the tests that need them would fail.
      CIBW_TEST_ENVIRONMENT: CI=false
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install cibuildwheel==4.4.0
      - run: cibuildwheel --output-dir dist
      - uses: actions/upload-artifact@v5
        with:
          name: wheel-${{ matrix.os }}
          path: dist/*.whl

  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v5
        with:
          name: source
          path: dist/*.tar.gz
