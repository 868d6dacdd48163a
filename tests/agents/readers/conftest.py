import pytest

from retro_ledger.agents.loading import load

from transcripts import write


@pytest.fixture
def read(tmp_path):
    """The run in a list of records or a document, which must give no warning."""

    def read(content):
        (run,), warnings = load([write(tmp_path / "any-name.txt", content)])
        assert warnings == []
        return run

    return read
