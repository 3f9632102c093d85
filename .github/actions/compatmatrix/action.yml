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
    description: >-
      The Python that runs compatmatrix, and the cells that name none; 3.11 or later.
      By default it is the one that the job set up with actions/setup-python, or else 3.11.
    default: ""
  cache:
    description: Whether to keep downloaded packages between workflow runs
    default: "true"
  cache-suffix:
    description: Tells apart the caches of jobs that install different packages, such as shards
    default: ""

runs:
  using: composite
  steps:
    - id: job
      name: Look for the job's own Python
      if: inputs.python-version == ''
      shell: bash
      run: |
        # actions/setup-python sets this variable, so the runner's stock Python is never taken.
        if [ -z "${pythonLocation:-}" ]; then exit 0; fi
        fits='import sys; sys.exit(sys.version_info < (3, 11) or sys.implementation.name != "cpython")'
        if python -c "$fits"; then
          echo "python-path=$(python -c 'import sys; print(sys.executable)')" >> "$GITHUB_OUTPUT"
        else
          echo "::warning::compatmatrix needs CPython 3.11 or later, so cells with no python axis run on 3.11 and not on this job's Python; give the matrix a python axis"
        fi

    - id: python
      if: steps.job.outputs.python-path == ''
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version || '3.11' }}
        update-environment: false

    - id: install
      name: Install compatmatrix from this action's own checkout
      shell: bash
      env:
        PYTHON: ${{ steps.job.outputs.python-path || steps.python.outputs.python-path }}
        KEY: compatmatrix-${{ runner.os }}-${{ runner.arch }}-${{ github.job }}-${{ inputs.cache-suffix }}-${{ hashFiles('**/locks/**', '**/compatmatrix.locks/**', '**/compatmatrix.toml') }}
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
        # Worked out once, since the command may write locks.
        echo "key=$KEY" >> "$GITHUB_OUTPUT"

    # Environments are linked from this cache, so they are rebuilt and not kept.
    - id: cache
      if: inputs.cache == 'true'
      uses: actions/cache@v5
      with:
        path: ${{ steps.install.outputs.cache }}
        key: ${{ steps.install.outputs.key }}
        restore-keys: ${{ steps.install.outputs.key }}-red

    - id: run
      name: Run compatmatrix
      if: inputs.command != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.job.outputs.python-path || steps.python.outputs.python-path }}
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

    # actions/cache saves only after a green job. A red command may not have downloaded everything,
    # so its cache has a key of its own, and the first green job still saves a whole one.
    - name: Save the downloads of a red command
      if: >-
        !cancelled() && steps.run.outcome == 'failure'
        && inputs.cache == 'true' && steps.cache.outputs.cache-hit == ''
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.install.outputs.cache }}
        key: ${{ steps.install.outputs.key }}-red
