import _chip


class bdev:
    @staticmethod
    def info():
        return 1, 0x81, int(_chip.setting("FILES_AT")), 0x200000, "vfs", False
