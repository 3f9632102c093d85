# The shipped matrix: plan -> shards -> merge. `merge` is the one check to require.
name: Matrix

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: matrix-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/compatmatrix
        with:
          command: lock --check
          cache: "false"
      # Restored once and handed on, because every shard must balance by the same file.
      - uses: actions/cache/restore@v5
        with:
          path: out/run.json
          key: durations-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: durations-
      - id: plan
        name: Split the plan
        run: |
          mkdir -p plan
          options=()
          if [ -f out/run.json ]; then
            mv out/run.json plan/durations.json
            options=(--durations plan/durations.json)
          fi
          compatmatrix export github --max-jobs 8 "${options[@]}" > plan/jobs.json
          echo "matrix=$(cat plan/jobs.json)" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v6
        with:
          name: plan
          path: plan
          overwrite: true

  shard:
    needs: plan
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          name: plan
          path: plan
      # The action runs the shard itself, so that it can save the downloads of a red one.
      - name: Run the shard
        uses: ./.github/actions/compatmatrix
        with:
          command: >-
            run --locked --shard ${{ matrix.shard }} --bundle out/shard-${{ matrix.index }}.zip
            ${{ hashFiles('plan/durations.json') && '--durations plan/durations.json' || '' }}
          cache-suffix: ${{ matrix.name }}
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: shard-${{ matrix.index }}
          path: out/shard-${{ matrix.index }}.zip
          overwrite: true # A job that is run again replaces its bundle.

  merge:
    needs: shard
    # GitHub counts a skipped job as a passed check, so this one runs whatever happened before.
    if: always()
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/compatmatrix
        with:
          command: ""
          cache: "false"
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          path: bundles
          merge-multiple: true
      - name: Merge the shards
        run: |
          mkdir -p bundles out
          compatmatrix merge bundles --json \
            --bundle out/run.zip --html out/report.html --junit out/junit.xml > out/run.json
      - uses: actions/cache/save@v5
        with:
          path: out/run.json
          key: durations-${{ github.run_id }}-${{ github.run_attempt }}
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: report
          path: out
          overwrite: true
