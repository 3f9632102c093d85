#!/bin/sh
# loop.sh MODEL JOBS: for each line of releases.txt, make an environment and run the model once.
export MODEL="$1" ORT_DISABLE_TELEMETRY=1
xargs -P "$2" -L 1 sh -ec '
    uv venv --quiet --python "$3" "envs/$1"
    uv pip install --quiet --python "envs/$1" "onnxruntime==$1" "numpy==$2"
    "envs/$1/bin/python" run_once.py "$MODEL"
' sh < releases.txt
