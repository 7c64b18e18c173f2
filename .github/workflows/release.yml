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
  site:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - run: rustup default 1.100
      - run: cargo xtask site
      - uses: actions/upload-artifact@v7
        with:
          name: site
          path: dist

  package:
    needs: site
    strategy:
      fail-fast: false
      matrix:
        include:
          # Debian 12's glibc is older than the runner's, so the wheel installs on more systems.
          - { name: linux-x86_64, runner: ubuntu-latest, container: "rust:1.100-bookworm" }
          - { name: linux-aarch64, runner: ubuntu-24.04-arm, container: "rust:1.100-bookworm" }
          - { name: macos-aarch64, runner: macos-latest, container: "" }
          - { name: windows-x86_64, runner: windows-latest, container: "" }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - uses: actions/download-artifact@v8
        with:
          name: site
          path: dist
      - run: rustup default 1.100
      - run: cargo xtask package --prebuilt-site
      - name: Install the wheel, and evaluate with it
        run: |
          python3 -m venv "$RUNNER_TEMP/environment"
          # shellcheck source=/dev/null
          . "$RUNNER_TEMP"/environment/*/activate
          python -m pip install target/package/*.whl
          python -c "import plyglass; assert len(plyglass.evaluate('lan-causal', limit=10).traces) == 10"
      - uses: actions/upload-artifact@v7
        with:
          name: package-${{ matrix.name }}
          path: target/package

  release:
    if: github.ref_type == 'tag'
    needs: package
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: package-*
          path: packages
      - name: Attach the files to a draft release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        # Every package job writes the same archive of the site, and one copy is kept.
        run: |
          mkdir files
          find packages -type f -exec mv --force --target-directory files {} +
          gh release create "$GITHUB_REF_NAME" --draft --title "$GITHUB_REF_NAME" --generate-notes files/*
