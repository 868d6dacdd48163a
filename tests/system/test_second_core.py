import os
import time

import pytest

from retro_ledger.system import second_core

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


@pytest.fixture(autouse=True)
def forking(monkeypatch):
    """A parallel test run has threads of its own, and a small machine one core."""
    monkeypatch.setattr(second_core, "_spare_cores", lambda: 1)


def wait_for(path):
    while not path.exists():
        time.sleep(0.01)


@pytest.mark.parametrize("dies", [False, True])
def test_results_come_in_order_from_both_processes_even_if_the_other_dies(tmp_path, dies):
    parent = os.getpid()

    def labelled(item):
        if os.getpid() == parent:
            wait_for(tmp_path / "halfway")
        elif item == 50:
            (tmp_path / "halfway").touch()
            if dies:
                os._exit(1)
        return item, os.getpid()

    results = list(second_core.mapped(labelled, range(100), worth_it_from=1))
    assert [item for item, _ in results] == list(range(100))
    assert results[0][1] == parent != results[-1][1]


def test_an_error_reaches_the_caller_and_leaves_no_process(tmp_path):
    parent = os.getpid()

    def failing(item):
        if os.getpid() != parent:
            (tmp_path / "new").write_text(str(os.getpid()))
            (tmp_path / "new").rename(tmp_path / "child")
            wait_for(tmp_path / "never")
        wait_for(tmp_path / "child")
        return 1 / item

    with pytest.raises(ZeroDivisionError):
        list(second_core.mapped(failing, range(100), worth_it_from=1))
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "child").read_text()), 0)


@pytest.mark.parametrize("count", [0, 1, 2, 3, 7, 1000])
def test_any_number_of_helpers_give_what_map_gives(monkeypatch, count):
    monkeypatch.setattr(second_core, "_spare_cores", lambda: 3)

    def large(item):
        return str(item) * (100_000 if item == 1 else 1)

    results = second_core.mapped(large, range(count), worth_it_from=1, built_in=count % 2 == 1)
    assert list(results) == list(map(large, range(count)))
