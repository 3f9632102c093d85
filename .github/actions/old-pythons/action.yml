name: Old Pythons
description: Put python3.6 to python3.10 on PATH, from conda-forge, since uv cannot download 3.6 or 3.7

runs:
  using: composite
  steps:
    - uses: mamba-org/setup-micromamba@v3
      with:
        init-shell: none

    - name: Install Python 3.6 to 3.10
      shell: bash
      run: |
        home="$RUNNER_TEMP/old-pythons"
        mkdir -p "$home/bin"
        for version in 3.6 3.7 3.8 3.9 3.10; do
          micromamba create --yes --quiet --prefix "$home/$version" \
            --override-channels --channel conda-forge "python=$version"
          ln -s "$home/$version/bin/python$version" "$home/bin/"
        done
        echo "$home/bin" >> "$GITHUB_PATH"
