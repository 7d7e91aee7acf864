"""Runs a command in the checkout's .venv, making and filling it first if need be. Needs only Python.

python3 scripts/in_venv.py portfolio solve docs/chessboard.cnf
python3 scripts/in_venv.py pytest
"""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    extras = "" if sys.argv[1].startswith("portfolio") else "[cluster,dev]"
    stamp, wanted = VENV / f"installed{extras}", (ROOT / "pyproject.toml").read_bytes()
    if not stamp.exists() or stamp.read_bytes() != wanted:
        print(f"Installing into {VENV} ...", file=sys.stderr)
        install = [str(VENV / "bin" / "python"), "-m", "pip", "install", "--quiet", "--editable", f"{ROOT}{extras}"]
        for step in ([sys.executable, "-m", "venv", str(VENV)], install):
            if status := subprocess.call(step, stdout=sys.stderr):
                sys.exit(status)
        stamp.write_bytes(wanted)
    os.environ["PATH"] = f"{VENV / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    os.execvp(sys.argv[1], sys.argv[1:])


if __name__ == "__main__":
    main()
