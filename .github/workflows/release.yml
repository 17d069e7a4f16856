# Builds and smoke-tests the wheels, the sdist and the plugins. A tag such as v0.2.0 attaches them to a draft release.
name: Release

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
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Check the tag against the version
        if: github.ref_type == 'tag'
        run: python3 .ci/check_tag.py "$GITHUB_REF_NAME"

  plugins:
    needs: version
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: |
          pip install build
          for plugin in plugins/*/; do python -m build --outdir dist "$plugin"; done
      - uses: actions/upload-artifact@v7
        with:
          name: dist-plugins
          path: dist

  wheel:
    name: Wheel for ${{ matrix.target }}
    needs: plugins
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      # One abi3 wheel serves every Python from 3.11 on.
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --locked --out dist
      - uses: actions/download-artifact@v8
        with:
          name: dist-plugins
          path: plugin-dist
      - name: Smoke-test on the oldest Python, with the plugins that basketry loads
        run: python .ci/smoke.py dist/*.whl plugin-dist/basketry_{bases,measures,sql}-*.whl
      - uses: actions/setup-python@v7
        with:
          python-version: "3.x"
      - name: Smoke-test on the newest Python
        run: python .ci/smoke.py dist/*.whl
      - uses: actions/upload-artifact@v7
        with:
          name: dist-${{ matrix.target }}
          path: dist

  sdist:
    needs: version
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - name: Build and smoke-test the sdist
        run: python .ci/smoke.py dist/*.tar.gz
      - uses: actions/upload-artifact@v7
        with:
          name: dist-sdist
          path: dist

  release:
    if: github.ref_type == 'tag'
    needs: [wheel, sdist, plugins]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: dist-*
          merge-multiple: true
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --verify-tag --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
