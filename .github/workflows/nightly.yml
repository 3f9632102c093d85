# Rebuilds docs/map.html with today's releases, and says what they broke or fixed.
name: Nightly

on:
  schedule:
    - cron: "41 1 * * *"
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  map:
    name: New ${{ matrix.releases }}
    runs-on: ubuntu-24.04
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix:
        # Apart, since the newest converters may not install together, and then make no model.
        releases: [runtimes, converters]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install -e .
      - name: Unpin the converters
        if: matrix.releases == 'converters'
        run: |
          sed -i -E '/^\[matrix\.models\]/,/^\[matrix\.map\]/ s/^(tensorflow|keras|tf2onnx) = .*/\1 = "latest"/' \
            matrix/compatmatrix.toml
      # A lock never takes a release from after its matrix's cut-off, so that moves first.
      - name: Upgrade the locks
        run: |
          today="$(date -u +%F)"
          sed -i -E "/^\[matrix\.(models|map)\]/,/^as-of/ s/^as-of = .*/as-of = \"$today\"/" \
            matrix/compatmatrix.toml
          compatmatrix lock -m models -m map --upgrade
      # An audit also runs the tests that are known to crash, and so sees those fixed too.
      - name: Run the map, and audit its known bugs
        if: ${{ !cancelled() }}
        run: |
          mkdir -p out
          compatmatrix bugs audit -m map --locked --json > out/audit.json
      - name: Rebuild the map
        if: ${{ !cancelled() }}
        run: |
          run="$(jq -er .run out/audit.json)"
          python matrix/publish_map.py "$run" | tee out/news.md >> "$GITHUB_STEP_SUMMARY"
          cp docs/map.html out/
          compatmatrix report --run "$run" -o out/report.html
          git add docs matrix
          git diff --cached > out/upgrade.patch
      # To an audit, these are only a warning.
      - name: Refuse failures that have no entry
        if: ${{ !cancelled() }}
        run: jq -e '.unexplained | length == 0' out/audit.json
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: map-${{ matrix.releases }}
          path: out
          overwrite: true
