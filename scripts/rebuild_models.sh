#!/bin/sh
# Rebuilds the shipped models: rebuild_models.sh [TRAINING_FOLDER]
# With a folder, it first adds to the shipped run table whatever that lacks, which from nothing takes about 3 CPU hours.
set -eu
root=$(dirname "$0")/..
runs=$root/portfolio/data/runs

if [ $# -gt 0 ]; then
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  python3 "$root/scripts/generate_formulas.py" training "$scratch/generated"
  set -- "$1" "$scratch/generated" --out "$runs" -j auto
  portfolio collect "$@" --time 10 --only kissat
  portfolio collect "$@" --time 4 --only symmetry
  portfolio collect "$@" --time 3 --only cryptominisat
  portfolio collect "$@" --time 2 --only gauss,cpsat,ddfw,probsat,paws
  portfolio collect "$@" --time 4 --only cadical,kissat-sat,kissat-unsat --per-folder 2
  portfolio collect "$@" --time 2 --only kissat-walk --per-folder 2
fi

for kind in latent ras multinomial dcm; do
  portfolio train "$runs" --kind "$kind" --out "$root/portfolio/data/models/$kind.npz" --no-check
done
