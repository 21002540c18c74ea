PYTHON ?= python3
MODEL_OUT = $(or $(MODEL),model.json)
WHERE = $(if $(ANCHORS),--anchors "$(ANCHORS)") $(if $(SITE),--site "$(SITE)")
BIN = .venv/bin
# The tests start ftmkit hundreds of times, and each start would compile it anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo collect train calibrate evaluate firmware flash monitor site locate csi doctor test test-tools test-board test-targets test-slow test-soak test-install lint bench

demo: .venv/.installed
	@$(BIN)/ftmkit demo $(ARGS)

# make collect DISTANCE=2,5,10 [TABLE=survey.csv] [ANCHOR=mac] [PORT=...], or ANCHORS=file POINTS=file
collect: .venv/.installed
	@$(BIN)/ftmkit collect $(if $(DISTANCE),--distance "$(DISTANCE)") $(if $(ANCHOR),--anchor "$(ANCHOR)") $(if $(ANCHORS),--anchors "$(ANCHORS)") $(if $(POINTS),--points "$(POINTS)") $(if $(PORT),--port "$(PORT)") -o "$(or $(TABLE),survey.csv)" $(ARGS)

# make train DATA=logs/ [MODEL=model.json]
train: .venv/.installed
	@$(BIN)/ftmkit train $(or $(DATA),$(error Name the logs or tables: make train DATA=logs/)) -o "$(MODEL_OUT)" $(ARGS)

# make calibrate DATA=survey.csv [ANCHORS=anchors.csv] [FROM=trained.json] [MODEL=model.json]
calibrate: .venv/.installed
	@$(BIN)/ftmkit calibrate $(or $(DATA),$(error Name the logs or tables: make calibrate DATA=survey.csv)) $(if $(ANCHORS),--anchors "$(ANCHORS)") $(if $(FROM),--model-file "$(FROM)") -o "$(MODEL_OUT)" $(ARGS)

# make evaluate DATA=logs/ [REPORT=report.html] [MODEL=model.json]
evaluate: .venv/.installed
	@$(BIN)/ftmkit evaluate $(or $(DATA),$(error Name the logs or tables: make evaluate DATA=logs/)) $(if $(REPORT),--report "$(REPORT)") $(if $(MODEL),--model-file "$(MODEL)") $(ARGS)

# make firmware [BOARD=esp32s2] [MICROPYTHON=folder] [CONTAINER=1]
firmware: .venv/.installed
	@$(BIN)/ftmkit firmware $(if $(BOARD),--board "$(BOARD)") $(if $(MICROPYTHON),--micropython "$(MICROPYTHON)") $(if $(filter-out 0 no,$(CONTAINER)),--container) $(ARGS)

# make flash [ROLE=initiator|responder] [NAMES=door,desk] [PORT=...] [BOARD=...] [MODEL=model.json] [ANCHORS=file | SITE=site.json] [IMAGE=file] [MOTION=still|walking|driving] [SET="preset=fast period_s=2"]
flash: .venv/.installed
	@$(BIN)/ftmkit flash $(if $(ROLE),--role "$(ROLE)") $(if $(NAMES),--names "$(NAMES)") $(if $(PORT),--port "$(PORT)") $(if $(BOARD),--board "$(BOARD)") $(if $(MODEL),--model-file "$(MODEL)") $(WHERE) $(if $(IMAGE),--image "$(IMAGE)") $(if $(MOTION),--motion "$(MOTION)") $(foreach each,$(SET),--set "$(each)") $(ARGS)

# make doctor [PORT=...] [REPORT=report.md]
doctor: .venv/.installed
	@$(BIN)/ftmkit doctor $(if $(PORT),--port "$(PORT)") $(if $(REPORT),--report "$(REPORT)") $(ARGS)

# make monitor [PORT=/dev/ttyUSB0 | REPLAY=logs/] [MODEL=model.json]
monitor: .venv/.installed
	@$(BIN)/ftmkit monitor $(if $(PORT),--port "$(PORT)") $(if $(REPLAY),--replay "$(REPLAY)") $(if $(MODEL),--model-file "$(MODEL)") $(ARGS)

# make site DATA=survey.csv [ANCHORS=anchors.csv] [SITE=site.json] [METHOD=cascade]
site: .venv/.installed
	@$(BIN)/ftmkit locate fit $(or $(DATA),$(error Name the survey: make site DATA=survey.csv)) $(if $(ANCHORS),--anchors "$(ANCHORS)") $(if $(METHOD),--method "$(METHOD)") -o "$(or $(SITE),site.json)" $(ARGS)

# make locate ANCHORS=anchors.csv|SITE=site.json [PORT=... | REPLAY=walk.csv] [MODEL=model.json]
locate: .venv/.installed
	@$(BIN)/ftmkit locate live --map $(WHERE) $(if $(MODEL),--model-file "$(MODEL)") $(if $(PORT),--port "$(PORT)") $(if $(REPLAY),--replay "$(REPLAY)") $(ARGS)

# make csi [ARGS="angle captures/ --reference references/"]
csi: .venv/.installed-csi
	@$(BIN)/ftmkit csi $(or $(ARGS),demo)

test: .venv/.installed-dev
	$(BIN)/pytest -n auto $(ARGS)

# On Debian: the compilers, QEMU, Chromium, mosquitto and MicroPython's source.
test-tools:
	tests/board/install-tools

# make test-board [ARGS="3 6 10"], the metres to each anchor
test-board: .venv/.installed-dev test-tools
	@PYTHONPATH=tests $(BIN)/python -m support.run_board $(ARGS)

test-targets: .venv/.installed-dev test-tools
	$(BIN)/pytest -n auto -m targets $(ARGS)

test-slow: .venv/.installed-dev
	$(BIN)/pytest -n auto -m slow $(ARGS)

test-soak: .venv/.installed-dev
	$(BIN)/pytest -n auto -m soak $(ARGS)

test-install: .venv/.installed-dev
	$(BIN)/pytest -n auto -m install $(ARGS)

lint: .venv/.installed-dev build/actionlint
	$(BIN)/ruff check . && $(BIN)/ruff format --check . && $(BIN)/mypy && $(BIN)/lint-imports
	PATH="build/actionlint/bin:$$PATH" actionlint .github/workflows/*.yml

build/actionlint: | .venv/.installed-dev
	$(BIN)/python -m ftmkit.device.fetch $@ actionlint shellcheck || { rm -rf $@; false; }

# make bench DATA=folder/that/holds/the/data/sets [ONLY=compiling|estimate|importing|ranging|commands|...]
bench: test-tools .venv/.installed-bench
	@set -e; for each in $(or $(ONLY),compiling estimate importing ranging rates starting uplink indoors commands positioning tracking self_survey rooms synthesis tag_position mqtt_tags csi); do PYTHONPATH=tests $(BIN)/python benchmarks/$$each.py \
	    "$(or $(DATA),$(FTMKIT_DATA),$(error Name the data folder: see datasets/README.md))"; echo; done

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "ftmkit needs Python 3.11 or later: make PYTHON=python3.12")'
	@$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	@echo "Installing ftmkit into .venv" >&2
	@$(BIN)/pip install --quiet --editable '.[mqtt]' >&2 && touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	@echo "Installing ftmkit and its test tools into .venv" >&2
	@$(BIN)/pip install --quiet --editable '.[dev]' >&2 && touch $@ .venv/.installed .venv/.installed-csi

.venv/.installed-csi: pyproject.toml | $(BIN)/python
	@echo "Installing ftmkit[csi] into .venv" >&2
	@$(BIN)/pip install --quiet --editable '.[csi,mqtt]' >&2 && touch $@ .venv/.installed

# The ray tracer needs a newer LLVM than Debian 12 has by default.
.venv/.installed-bench: .venv/.installed-dev
	@dpkg -s libllvm19 > /dev/null 2>&1 || $$([ $$(id -u) = 0 ] || echo sudo) apt-get -qq install libllvm19
	@$(BIN)/pip install --quiet --editable '.[bench]' >&2 && touch $@
