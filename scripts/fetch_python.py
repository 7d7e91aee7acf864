"""Installs conda-forge's build of the project's Python in a folder, for the image: fetch_python.py VERSION FOLDER"""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def fetch(version: str, folder: str) -> None:
    records = await solve(["conda-forge"], [f"python {version}.*"], virtual_packages=VirtualPackage.detect())
    await install(records, folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(fetch(*sys.argv[1:]))
