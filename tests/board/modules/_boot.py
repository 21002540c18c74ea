import sys
import time

import _chip
import vfs


def mount():
    try:
        vfs.mount(vfs.VfsLfs2(_chip), "/")
    except OSError:
        first = bytearray(4096)
        _chip.readblocks(0, first, 0)
        if first == b"\xff" * 4096:
            vfs.VfsLfs2.mkfs(_chip)
            return mount()
        import micropython

        micropython.kbd_intr(3)
        while True:
            print("The filesystem appears to be corrupted.")
            time.sleep(3)


sys.modules["os"] = __import__("chip_os")
if _chip.setting("IMAGE") == "other_api":
    sys.modules["_ftm"] = type("_ftm", (), {"API": "ftmkit-api-0"})
mount()
