PYTHON ?= python3
MODEL_OUT = $(or $(MODEL),model.json)
BIN = .venv/bin

.PHONY: demo train monitor test test-install lint bench

demo: .venv/.installed
	@$(BIN)/ftmkit demo

# make train DATA=logs/ [MODEL=model.json]
train: .venv/.installed
	@$(BIN)/ftmkit train $(or $(DATA),$(error Name the logs or tables: make train DATA=logs/)) -o "$(MODEL_OUT)" $(ARGS)

# make monitor [PORT=/dev/ttyUSB0 | REPLAY=logs/] [MODEL=model.json]
monitor: .venv/.installed
	@$(BIN)/ftmkit monitor $(if $(PORT),--port "$(PORT)") $(if $(REPLAY),--replay "$(REPLAY)") $(if $(MODEL),--model-file "$(MODEL)") $(ARGS)

test: .venv/.installed-dev
	$(BIN)/pytest -n auto $(ARGS)

test-install: .venv/.installed-dev
	$(BIN)/pytest -n auto -m install $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check . && $(BIN)/ruff format --check . && $(BIN)/mypy && $(BIN)/lint-imports

# make bench DATA=folder/that/holds/esp32s3-bike
bench: .venv/.installed
	@$(BIN)/python benchmarks/ranging.py "$(or $(DATA),$(FTMKIT_DATA),$(error Name the data folder: see datasets/README.md))"

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "ftmkit needs Python 3.11 or later: make PYTHON=python3.12")'
	@$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	@echo "Installing ftmkit into .venv" >&2
	@$(BIN)/pip install --quiet --editable . >&2 && touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	@echo "Installing ftmkit and its test tools into .venv" >&2
	@$(BIN)/pip install --quiet --editable '.[dev]' >&2 && touch $@ .venv/.installed
