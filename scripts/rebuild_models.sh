#!/bin/sh
# Rebuilds the shipped models: rebuild_models.sh [TRAINING_FOLDER]
# With a folder, it first runs whatever the shipped table lacks of the limits below. That takes hours, and can be resumed.
set -eu
root=$(dirname "$0")/..
runs=$root/portfolio/data/runs

if [ $# -gt 0 ]; then
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  python3 "$root/scripts/generate_formulas.py" training "$scratch/generated"
  set -- "$1" "$scratch/generated" --out "$runs" -j auto
  portfolio collect "$@" --time 30 --only kissat
  portfolio collect "$@" --time 10
  portfolio collect "$@" --time 2 --only kissat,probsat,ddfw,paws --seeds 3 --per-folder 1
fi

for kind in latent ras multinomial dcm; do
  portfolio train "$runs" --kind "$kind" --out "$root/portfolio/data/models/$kind.npz" --no-check
done
