"""Regular expressions mean the same on every Python that we accept."""

import re

from support import REPOSITORY

POSSESSIVE_GROUP = r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+"


def test_no_group_is_repeated_possessively():
    """Before 3.11.5, `(?:a|b)*+` can end at the wrong place. `(?>(?:a|b)*)` means the same, and is safe."""
    sources = [path for path in (REPOSITORY / "src").rglob("*") if path.suffix in (".py", ".toml")]
    assert len(sources) > 100
    found = [
        f"{path.name}:{number}"
        for path in sources
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
        if re.search(POSSESSIVE_GROUP, line)
    ]
    assert found == []
