#!/bin/sh
# The SAT Competition's run step: run.sh INSTANCE PROOF_DIR. A proof of UNSAT goes to PROOF_DIR/proof.out.
exec "$(dirname "$0")/../.venv/bin/portfolio" solve -- "${1:?usage: run.sh INSTANCE [PROOF_DIR]}" ${2:+"$2/proof.out"}
