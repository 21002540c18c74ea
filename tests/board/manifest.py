# ruff: noqa: F821
freeze("modules")
include("$(MPY_DIR)/extmod/asyncio")
