#!/bin/sh
# Runs the Kubeflow graph's tasks inside an image, as its own user, on the demo's pictures.
set -eu
buildah=${BUILDAH:-buildah}
container=$($buildah from --pull-never "$1")
trap '$buildah rm "$container" > /dev/null' EXIT
# shellcheck disable=SC2016
$buildah run "$container" -- sh -euc '
  test "$(id -u)" != 0
  demo=$(python3 -c "import polystyle; print(polystyle.__path__[0])")/demo
  polystyle run "$demo/styles" --runner kfp --set finetune.steps=8 --out result
  polystyle stylize "$demo/faces" --model models:/polystyle@candidate --out drawn
  polystyle pipeline compile --out pipeline.yaml'
