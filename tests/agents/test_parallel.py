import os
from concurrent import futures

import pytest

from retro_ledger.agents import parallel
from retro_ledger.agents.loading import load
from retro_ledger.errors import FormatError

from transcripts import session

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="workers are forked")


def reader_of(path):
    if path.name == "bad":
        raise FormatError("damaged", 7, str(path))
    return path.name, os.getpid()


@pytest.fixture
def two_workers(monkeypatch):
    return lambda: monkeypatch.setattr(parallel, "_workers", lambda paths: min(2, len(paths)))


def test_workers_give_results_and_errors_in_order(tmp_path, two_workers):
    two_workers()
    first, error, last = parallel.read_each(reader_of, [tmp_path / name for name in ("a", "bad", "b")])
    assert (first[0], str(error), last[0]) == ("a", f"{tmp_path / 'bad'}:7: damaged", "b")
    assert os.getpid() not in (first[1], last[1])


def test_little_input_and_a_sandbox_without_semaphores_are_read_here(tmp_path, two_workers, monkeypatch):
    def forbidden(*_):
        raise PermissionError

    paths, here = [tmp_path / "a", tmp_path / "b"], [("a", os.getpid()), ("b", os.getpid())]
    assert list(parallel.read_each(reader_of, paths)) == here
    two_workers()
    monkeypatch.setattr(futures, "ProcessPoolExecutor", forbidden)
    assert list(parallel.read_each(reader_of, paths)) == here


def test_a_forks_copy_counts_once_whichever_worker_read_it(tmp_path, two_workers):
    session().missing().write(tmp_path / "a.jsonl")
    session().missing().bash("ls").write(tmp_path / "fork.jsonl")
    alone = load([tmp_path])
    two_workers()
    assert load([tmp_path]) == alone
    assert [len(run.steps) for run in alone[0]] == [2, 1]
