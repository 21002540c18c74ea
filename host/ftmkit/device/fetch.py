"""Install programs from conda-forge: `python -m ftmkit.device.fetch FOLDER "micropython 1.29.*"`.

It is a program of its own so that the caller can bound its time and outlive its failures.
"""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def fetch(folder: str, wanted: list[str]) -> None:
    records = await solve(["conda-forge"], wanted, virtual_packages=VirtualPackage.detect())
    await install(records, folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(fetch(sys.argv[1], sys.argv[2:]))
