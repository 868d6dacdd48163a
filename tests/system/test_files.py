import pytest
from filelock import FileLock, Timeout

from retro_ledger import RetroError
from retro_ledger.system import files


def test_the_lock_is_the_one_that_filelock_takes(tmp_path):
    theirs = FileLock(tmp_path / ".lock", timeout=0)
    with files.locked(tmp_path), pytest.raises(Timeout):
        theirs.acquire()
    with theirs, pytest.raises(RetroError, match="another process has held"), files.locked(tmp_path, 0):
        pass
    with files.locked(tmp_path, 0):
        pass
