dev := "python3 scripts/dev.py --tools"

# List the tasks
default:
    @just --list

# Which fixes hold, and what still hurts
compound-value:
    @python3 scripts/dev.py retro value

# Run the tests
test *args:
    {{ dev }} pytest -n auto {{ args }}

# Run the tests in real Pi, Codex, Gemini CLI and OpenCode, at their pinned or latest versions
hosts versions="pinned":
    tests/live/install .venv-hosts {{ versions }}
    RETRO_HOSTS=.venv-hosts {{ dev }} pytest tests/live

# Check style, types and layers
lint:
    {{ dev }} ruff check
    {{ dev }} ruff format --check
    {{ dev }} mypy
    {{ dev }} lint-imports

# Fix what the linter can
format:
    {{ dev }} ruff check --fix-only
    {{ dev }} ruff format

# Write the generated docs again: the command reference and the API list
docs:
    {{ dev }} python scripts/generate.py

# Write tests/released/VERSION again, for a version that is not yet released
pin-release:
    {{ dev }} python scripts/pin_release.py

# Install the last commit from a git URL, and the work tree as a wheel, and run the loop with each
smoke:
    {{ dev }} python scripts/smoke.py

# Run every benchmark
bench:
    {{ dev }} python -m bench.observe
    {{ dev }} python -m bench.harvest
    {{ dev }} python -m bench.scan
    {{ dev }} python -m bench.hooks
    {{ dev }} python -m bench.value
    {{ dev }} python -m bench.drain
    {{ dev }} python -m bench.review
    {{ dev }} python -m bench.fix

# Score against the answer keys beside RETRO_CORPUS: problems, taught, hints, friction, grouping, regressions, guard
scores *names:
    {{ dev }} python -m bench.scores {{ names }}

# Run the tests on one Python with the lowest-direct or highest versions that pyproject.toml allows
test-range python resolution:
    {{ dev }} uv venv --clear --python {{ python }} .venv-range
    {{ dev }} uv pip install --python .venv-range --resolution {{ resolution }} --editable ".[test]"
    .venv-range/bin/python -m pytest -n auto
