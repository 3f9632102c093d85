# What changes with no commit of ours: new releases, and upstream bugs that get fixed.
name: Weekly

on:
  schedule:
    - cron: "23 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  upgrade:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/compatmatrix
        with:
          command: ""
          cache: "false"
      # A lock never takes a release from after its matrix's cut-off, so that moves first.
      - name: Upgrade the locks
        run: |
          today="$(date -u +%F)"
          sed -i "/^\[matrix\.conversion\]/,/^\[/ s/^as-of = .*/as-of = \"$today\"/" matrix/compatmatrix.toml
          compatmatrix lock -m conversion --upgrade
      - name: Write the upgrade as a patch
        if: ${{ !cancelled() }}
        run: |
          mkdir -p out
          git add matrix
          git diff --cached > out/upgrade.patch
      - name: Run the upgraded cells
        if: ${{ !cancelled() }}
        run: compatmatrix run -m conversion --locked --bundle out/run.zip --html out/report.html
      - name: Audit the known bugs
        if: ${{ !cancelled() }}
        run: compatmatrix bugs audit -m conversion --locked
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: upgrade
          path: out
          overwrite: true

  replay:
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        name: [incidents, breaks, recurrent, quick-serve, serve, limits-serve]
    env:
      MATRIX: ${{ matrix.name }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: "22"
      - uses: ./.github/actions/old-pythons
      # Their many TensorFlows would push the shards' packages out of the repository's cache.
      - uses: ./.github/actions/compatmatrix
        with:
          command: ""
          cache: "false"
      - name: Run the cells
        run: compatmatrix run -m "$MATRIX" --locked --strict --bundle out/run.zip --html out/report.html
      - name: Audit the known bugs
        if: ${{ !cancelled() }}
        run: compatmatrix bugs audit -m "$MATRIX" --locked
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.name }}
          path: out
          overwrite: true

  slow-tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: ./.github/actions/old-pythons
      - run: pip install -e '.[test]' && pytest -n 2 -m slow
