name: compatmatrix
description: Install compatmatrix, restore downloaded packages, and run one of its commands

inputs:
  command:
    description: >-
      What follows `compatmatrix`, quoted as for a shell, but with nothing expanded.
      Empty to install only; later steps find `compatmatrix` on PATH.
    default: run
  working-directory:
    description: Where the command runs
    default: .
  python-version:
    description: The Python that runs compatmatrix, and the cells that name none; 3.11 or later
    default: "3.11"
  cache:
    description: Whether to keep downloaded packages between workflow runs
    default: "true"
  cache-suffix:
    description: Tells apart the caches of jobs that install different packages, such as shards
    default: ""

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - id: install
      name: Install compatmatrix from this action's own checkout
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        home="$(mktemp -d "$RUNNER_TEMP/compatmatrix.XXXXXX")"
        "$PYTHON" -m venv --without-pip "$home/venv"
        scripts="$home/venv/bin" suffix=""
        if [ "$RUNNER_OS" = Windows ]; then scripts="$home/venv/Scripts" suffix=.exe; fi
        "$PYTHON" -m pip --python "$scripts/python$suffix" install --quiet --no-compile \
          --disable-pip-version-check "$GITHUB_ACTION_PATH/../../.."
        # Only the command goes on PATH, so that the job keeps its own python and pip.
        mkdir "$home/bin"
        cp "$scripts/compatmatrix$suffix" "$home/bin/"
        echo "$home/bin" >> "$GITHUB_PATH"
        cache="${UV_CACHE_DIR:-$RUNNER_TEMP/compatmatrix-uv}"
        echo "UV_CACHE_DIR=$cache" >> "$GITHUB_ENV"
        echo "cache=$cache" >> "$GITHUB_OUTPUT"

    # Environments are linked from this cache, so they are rebuilt and not kept.
    - if: inputs.cache == 'true'
      uses: actions/cache@v5
      with:
        path: ${{ steps.install.outputs.cache }}
        key: compatmatrix-${{ runner.os }}-${{ runner.arch }}-${{ github.job }}-${{ inputs.cache-suffix }}-${{ hashFiles('**/locks/**', '**/compatmatrix.locks/**', '**/compatmatrix.toml') }}

    - name: Run compatmatrix
      if: inputs.command != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        COMMAND: ${{ inputs.command }}
      # Split without `eval`, so that text from a pull request cannot become a shell command.
      run: |
        "$PYTHON" -I -c '
        import os, shlex, sys
        sys.stdout.buffer.write(os.fsencode("".join(w + "\0" for w in shlex.split(sys.argv[1]))))
        ' "$COMMAND" > "$RUNNER_TEMP/compatmatrix-command"
        words=()
        while IFS= read -r -d '' word; do words+=("$word"); done < "$RUNNER_TEMP/compatmatrix-command"
        exec compatmatrix "${words[@]}"
