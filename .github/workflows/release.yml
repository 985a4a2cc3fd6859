# Builds the wheels, the sdist and the archives. For a tag, it attaches them to a draft release.
# It publishes to no registry.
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
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, musl: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, musl: aarch64-unknown-linux-musl }
          - { runner: macos-15 }
          - { runner: macos-15-intel }
          - { runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      PYTHONUTF8: "1"
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - if: matrix.musl
        run: rustup target add ${{ matrix.musl }}
      - name: Build the archive
        run: python tools/dist.py
      - name: Build the wheel
        env:
          # Zig links against an old glibc, so that the wheel installs on every current Linux.
          LINKING: ${{ matrix.musl && '--zig --compatibility manylinux2014' || '' }}
        run: |
          pip install 'maturin[zig]>=1.10,<2'
          python tools/dist.py --wheel-licences
          read -ra linking <<< "$LINKING"
          maturin build --out target/dist ${linking[@]+"${linking[@]}"}
      - if: matrix.runner == 'ubuntu-24.04'
        run: maturin sdist --out target/dist
      - name: Do the main job with the wheel
        run: |
          pip install --no-index target/dist/*.whl
          profconv examples/ --symbols examples/ --strict -o examples.svg
          grep -q checkout examples.svg
          python -c 'import profconv; assert profconv.read(b"main;parse 3\n").total() == 3'
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.runner }}
          path: target/dist/
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          cd dist
          # The tag must name the version that was built.
          test -f "profconv-${GITHUB_REF_NAME#v}.tar.gz"
          sha256sum -- * > ../SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes -- * ../SHA256SUMS
