PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: test lint demo browser programs

test: $(INSTALLED) browser programs
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

demo: $(INSTALLED)
	$(BIN)/python examples/demo.py

# The page and the report are tested in Chromium. Playwright's own build is the last resort.
browser: $(INSTALLED)
	@$(BIN)/python -m tests.browser \
		|| { [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null && apt-get update -qq \
			&& DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium; } \
		|| $(BIN)/playwright install --only-shell chromium

# The Node and Spark examples. Without Node or Java their tests are skipped, except under `.ci/run`.
programs:
	@if [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
		command -v npm >/dev/null && command -v java >/dev/null || { apt-get update -qq \
			&& DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends npm default-jre-headless; }; \
	fi
	@! command -v npm >/dev/null || (cd examples/node && npm install --silent --no-audit --no-fund)

$(INSTALLED): pyproject.toml constraints.txt $(wildcard src/lstmix/kernel/*.[ch])
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
