PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint bench notebooks picture pretrained

demo: .venv/text-installed
	$(BIN)/pgm-narr demo

test: .venv/all-installed
	$(BIN)/pytest

lint: .venv/all-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/all-installed
	$(BIN)/python benchmarks/operations.py

notebooks: .venv/all-installed
	$(BIN)/python scripts/run_notebooks.py notebooks/*.ipynb

picture: .venv/all-installed
	$(BIN)/python scripts/make_picture.py

pretrained: .venv/text-installed
	for preset in fast multilingual default; do \
		$(BIN)/pgm-narr pretrain --preset $$preset --output pgm_narr/propp/pretrained/$$preset.pgm || exit; \
	done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/text-installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv, which takes a few minutes the first time. Libraries: about 250 MB to download, and torch."
	@$(BIN)/python scripts/install_torch.py
	$(INSTALL) --editable '.[text]'
	$(BIN)/python scripts/install_spacy_model.py
	@touch $@

.venv/all-installed: .venv/text-installed
	$(INSTALL) --editable '.[text,cluster,bench,dev]'
	@touch $@
