import os

import pytest

from retro_ledger.agents import loading
from retro_ledger.system import second_core

from transcripts import session


@pytest.mark.skipif(not hasattr(os, "waitid"), reason="needs fork and waitid")
def test_runs_errors_and_a_forks_copy_are_the_same_whichever_process_read_them(tmp_path, monkeypatch):
    session().missing().write(tmp_path / "a.jsonl")
    (tmp_path / "damaged.jsonl").write_text("{")
    session().missing().bash("ls").write(tmp_path / "fork.jsonl")
    runs, warnings = loading.load([tmp_path])
    assert ([len(run.steps) for run in runs], len(warnings)) == ([2, 1], 1)

    read, parent, read_here = loading.read, os.getpid(), []

    def after_the_helper(path, extent):
        if os.getpid() == parent:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
            read_here.append(path.name)
        return read(path, extent)

    monkeypatch.setattr(loading, "read", after_the_helper)
    monkeypatch.setattr(loading, "_BYTES_A_PROCESS", 1)
    monkeypatch.setattr(second_core, "_spare_cores", lambda: 1)
    assert loading.load([tmp_path]) == (runs, warnings)
    assert read_here == ["a.jsonl"]
