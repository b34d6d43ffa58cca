#!/usr/bin/env bash
# Extract speaker embeddings with an ONNX model, into a new data directory with vectors.scp.
command=embed operands="DATA OUT"
example="--onnx voxceleb_resnet34.onnx data/talks data/talks_vectors"
# shellcheck source=utils/step.sh
. "$(dirname "$(readlink -f "$0")")/../utils/step.sh"
run_step "$@"
