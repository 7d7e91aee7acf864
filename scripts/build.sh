#!/bin/sh
# The SAT Competition's build step: installs portfolio into the checkout's .venv.
exec python3 "$(dirname "$0")/in_venv.py" portfolio --version
