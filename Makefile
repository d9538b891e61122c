PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check fuzz clean

demo: .venv/core  ## Reconstruct the example image into build/demo
	$(BIN)/semdsl reconstruct examples/chip.png -o build/demo --overlay
	@cat build/demo/chip.semdsl
	@echo "The fit and its residual: build/demo/chip.overlay.png"

test: .venv/dev
	$(BIN)/pytest -q -n auto --dist worksteal

check: .venv/dev  ## Style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

fuzz: .venv/dev  ## The property tests, with many more examples and fresh seeds
	$(BIN)/pytest -q -n auto -m hypothesis --hypothesis-profile=long

clean:
	rm -rf build
	find src -name __pycache__ -prune -exec rm -r {} +

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/core
