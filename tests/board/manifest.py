# ruff: noqa: F821
freeze("modules")
freeze("../../host/ftmkit/air/modules", "espnow.py")
include("$(MPY_DIR)/extmod/asyncio")
