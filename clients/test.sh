#!/bin/sh
# Runs the examples and the Python package's tests against real servers.
# Needs the built module and the repository's .venv: `make test-clients` provides both.
set -eu
cd "$(dirname "$0")/.."

.venv/bin/python -m pip install --quiet --disable-pip-version-check -e "clients/python[test]"
.venv/bin/python -m pytest -c pyproject.toml --capture=tee-sys clients/tests
.venv/bin/python -m pytest -c pyproject.toml --numprocesses=2 clients/python/tests
