"""Runs the examples and near misses of every problem in known/problems."""

import re
import shutil
import tomllib
from pathlib import Path
from string import Formatter

import pytest

from retro_ledger import known
from retro_ledger.advice.guard import objection
from retro_ledger.failures.causes import cause_of, causes
from retro_ledger.failures.lines import telling_lines
from retro_ledger.failures.problems import SHELL_FAMILIES, TOOL_FAMILIES
from retro_ledger.failures.stored import kept
from retro_ledger.redact import scrub

FOLDER = Path(known.__file__).parent
FILES = sorted((FOLDER / "problems").glob("*.toml"))
PROBLEMS = [problem for file in FILES for problem in tomllib.loads(file.read_text("utf-8"))["problem"]]


def causes_in(call):
    return causes(call["command"], telling_lines(call["error"], failed=True))


def is_of(problem, cause):
    """Two problems may share a key, and differ only in what they say."""
    return fills(problem["key"], cause.key) and fills(problem["title"], cause.title)


def fills(template, text):
    parts = (re.escape(literal) + (".*" if name else "") for literal, name, *_ in Formatter().parse(template))
    return bool(re.fullmatch("".join(parts), text))


@pytest.mark.parametrize("problem", PROBLEMS, ids=lambda problem: problem["key"])
def test_a_problem_is_the_cause_of_its_examples_and_not_of_its_near_misses(problem):
    assert problem["examples"]
    assert problem["near_misses"]
    for example in problem["examples"]:
        cause = causes_in(example)[0]
        assert (cause.key, is_of(problem, cause)) == (example.get("key", problem["key"]), True), example
        assert cause_of(kept(example["command"], example["error"])).key == cause.key, example
        assert scrub(cause.remedy) == cause.remedy
        assert objection(cause.remedy) is None
    for miss in problem["near_misses"]:
        assert not any(is_of(problem, cause) for cause in causes_in(miss)), miss


def test_every_file_is_tried():
    assert {file.stem for file in FILES} == {*SHELL_FAMILIES, *TOOL_FAMILIES}


@pytest.mark.parametrize("compiled", ["stale", "cut short", "unwritable"])
def test_the_source_counts_whatever_has_become_of_its_compiled_form(tmp_path, monkeypatch, compiled):
    def load(text):
        (tmp_path / "words.toml").write_text(text)
        return known.load.__wrapped__("words")

    shutil.copy(FOLDER / "cues.py", tmp_path)
    monkeypatch.setattr(known, "_FOLDER", str(tmp_path))
    monkeypatch.setattr(known, "_read", known._read.__wrapped__)
    assert load("a = 1") == load("a = 1") == {"a": 1}
    kept = tmp_path / "words.compiled"
    if compiled == "cut short":
        kept.write_bytes(kept.read_bytes()[:-3])
    elif compiled == "unwritable":
        kept.unlink()
        kept.mkdir()
    assert load("a = 2") == {"a": 2}
