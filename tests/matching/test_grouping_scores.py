"""Grouping on a public ledger, against a model-labelled key. `pytest -s` prints the scores."""

import csv
import json
import re
import sys
from collections import Counter
from random import Random
from statistics import mean

import pytest
import yaml

from retro_ledger.matching.grouping import Note, group


@pytest.fixture
def labelled(corpus):
    """Each labelled note with its problem, oldest first. A one-off is a problem of its own."""
    key = corpus.parent / "labels/problems.tsv"
    if not key.exists():
        pytest.skip("there is no labels/problems.tsv beside the corpus")
    rows = csv.DictReader(key.read_text(encoding="utf-8").splitlines(), delimiter="\t")
    labels = {(row["retro_id"], row["entry_id"]): row["problem"] for row in rows}
    found = []
    for path in sorted((corpus / "ledgers/soft-factory-runner").rglob("*.md")):
        head = re.match(r"---\n(.*?)\n---", path.read_text(encoding="utf-8"), re.DOTALL)
        retro = yaml.load(head[1], yaml.CBaseLoader) if head else {}
        for entry in retro.get("entries") or []:
            if label := labels.get(ref := (retro["retro_id"], entry["id"])):
                note = Note(
                    entry["description"], entry.get("workaround", ""), entry.get("suggested_encoding", "")
                )
                found.append((note, ref if label == "-" else label))
    assert len(found) == len(labels)
    return found


def homes(ledger):
    groups = group([note for note, _ in ledger])
    home = {member: number for number, found in enumerate(groups) for member in found}
    return [home[index] for index in range(len(ledger))]


def b_cubed(ledger):
    pairs = Counter(zip(homes(ledger), (label for _, label in ledger), strict=True))
    found, true = (Counter(pair[side] for pair in pairs.elements()) for side in (0, 1))
    precision = sum(n * n / found[home] for (home, _), n in pairs.items()) / len(ledger)
    recall = sum(n * n / true[label] for (_, label), n in pairs.items()) / len(ledger)
    return precision, recall, 2 * precision * recall / (precision + recall)


def without_the_four_largest(ledger):
    largest = dict(Counter(label for _, label in ledger).most_common(4))
    return [[pair for pair in ledger if pair[1] not in largest]]


def samples(size):
    return lambda ledger: [Random(seed).sample(ledger, size) for seed in range(50)]


PARTS = {
    "whole": lambda ledger: [ledger],
    "first half": lambda ledger: [ledger[: len(ledger) // 2]],
    "second half": lambda ledger: [ledger[len(ledger) // 2 :]],
    "without the four largest": without_the_four_largest,
    "descriptions only": lambda ledger: [[(Note(note.text), label) for note, label in ledger]],
    "samples of 30": samples(30),
    "samples of 5": samples(5),
}


@pytest.mark.parametrize("part", PARTS)
def test_any_part_of_a_real_ledger_is_grouped_well(labelled, part):
    precision, recall, f1 = map(mean, zip(*map(b_cubed, PARTS[part](labelled)), strict=True))
    sys.stdout.write(f"\n{part}: precision {precision:.2f}, recall {recall:.2f}, F1 {f1:.2f}\n")
    assert precision >= 0.8
    assert f1 >= 0.8


@pytest.mark.parametrize("text", ["python not found", "python is not on the PATH", "rg is missing"])
def test_a_terse_note_joins_the_large_problem_that_it_sums_up(labelled, text):
    found = homes([*labelled, (Note(text), None)])
    labels = Counter(label for home, (_, label) in zip(found, labelled, strict=False) if home == found[-1])
    assert labels.most_common(1)[0][0] == ("ripgrep-missing" if "rg" in text else "python-not-on-path")


def test_six_other_teams_notes_are_grouped_well(corpus):
    scores = []
    for path in sorted((corpus.parent / "labels/notes").glob("*.jsonl")):
        rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
        ledger = [
            (
                Note(row["description"], row.get("workaround") or "", row.get("suggested_encoding") or ""),
                number if row["label"] == "-" else row["label"],
            )
            for number, row in enumerate(rows)
        ]
        precision, recall, f1 = b_cubed(ledger)
        scores.append(f1)
        sys.stdout.write(f"\n{path.stem}: precision {precision:.2f}, recall {recall:.2f}, F1 {f1:.2f}")
    assert mean(scores) >= 0.88


def test_a_new_retro_moves_few_of_the_older_notes(labelled):
    moved = []
    for seed in range(10):
        ledger = Random(seed).sample(labelled, len(labelled))
        before, after = homes(ledger[:-5]), homes(ledger)[:-5]
        heirs, stayed = {}, 0
        for (old, new), count in Counter(zip(before, after, strict=True)).most_common():
            if old not in heirs and new not in heirs.values():
                heirs[old] = new
                stayed += count
        moved.append(len(before) - stayed)
    sys.stdout.write(f"\nmoved by five new notes: {mean(moved)} on average, {max(moved)} at most\n")
    assert mean(moved) < len(labelled) / 100
