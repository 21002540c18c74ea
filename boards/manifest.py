# ruff: noqa: F821
# What an image holds frozen. `ftmkit firmware` writes the firmware's sources beside this folder.
include("$(PORT_DIR)/boards/manifest.py")
freeze("../frozen")
