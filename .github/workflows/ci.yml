name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    container: debian:12 # whose packages the test board and the emulated chips are built from
    timeout-minutes: 60
    env:
      FTMKIT_DATA: /tmp/datasets
      # This file needs derived tables that are not published. Anything else that is missing fails.
      PYTEST_ADDOPTS: --ignore=tests/host/test_field.py
    steps:
      - run: apt-get -qq update && apt-get -qq install build-essential git python3-dev python3-venv
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Fetch the data sets
        run: |
          git config --global --add safe.directory '*'
          make .venv/.installed-dev
          for each in datasets/*.toml; do
            FTMKIT_DATA='' FTMKIT_CACHE=/tmp .venv/bin/ftmkit datasets get "$(basename "$each" .toml)"
          done
      - run: .ci/run

  image:
    if: github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        board: [esp32s2, esp32s3, esp32c3, esp32c6]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: git clone --depth 1 --branch v1.28.0 https://github.com/micropython/micropython
      - run: make firmware BOARD=${{ matrix.board }} CONTAINER=1
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.board }}
          path: build/ftmkit-${{ matrix.board }}.bin
          if-no-files-found: error

  release:
    needs: [test, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build the wheel, whose version must be the tag's
        run: |
          pipx run build --wheel
          test -f "dist/ftmkit-${GITHUB_REF_NAME#v}-py3-none-any.whl"
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Attach the images, the wheel and their checksums
        working-directory: dist
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum -- *.bin *.whl > SHA256SUMS
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          gh release upload "$GITHUB_REF_NAME" --clobber -- *
