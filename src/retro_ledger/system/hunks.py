"""What a patch that git wrote does to each file."""

import re
from dataclasses import dataclass
from itertools import groupby


@dataclass(frozen=True, slots=True)
class Edit:
    """A run of changed lines, with the unchanged lines that the patch shows around it."""

    above: tuple[str, ...]
    removed: tuple[str, ...]
    added: tuple[str, ...]
    below: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class FilePatch:
    """`mode` is set when the patch changes it. `ids` start the old and the new blob's id."""

    path: str
    edits: tuple[Edit, ...]
    created: bool
    deleted: bool
    mode: str | None
    ids: tuple[str, str] | None


def parse(patch: str) -> list[FilePatch]:
    """The patch must have been made without rename detection, and with the usual `a/` and `b/`."""
    found = []
    for section in re.split(r"(?m)^diff --git ", patch)[1:]:
        header, *hunks = re.split(r"(?m)^@@ .*\n", section)
        names = header.partition("\n")[0]
        mode = re.search(r"(?m)^new mode (\d+)", header)
        ids = re.search(r"(?m)^index (\w+)\.\.(\w+)", header)
        found.append(
            FilePatch(
                path=_unquoted(names[: len(names) // 2]).removeprefix("a/"),
                edits=tuple(edit for hunk in hunks for edit in _edits(hunk)),
                created="\nnew file mode " in header,
                deleted="\ndeleted file mode " in header,
                mode=mode[1] if mode else None,
                ids=(ids[1], ids[2]) if ids else None,
            )
        )
    return found


def _edits(hunk: str) -> list[Edit]:
    lines = [line for line in hunk.split("\n") if line.startswith((" ", "-", "+"))]
    runs = [[], *(list(run) for _, run in groupby(lines, lambda line: line[0] == " ")), []]
    return [
        Edit(_marked(above, " "), _marked(run, "-"), _marked(run, "+"), _marked(below, " "))
        for above, run, below in zip(runs, runs[1:], runs[2:], strict=False)
        if run[0][0] != " "
    ]


def _marked(lines: list[str], mark: str) -> tuple[str, ...]:
    return tuple(line[1:] for line in lines if line[0] == mark)


def _unquoted(name: str) -> str:
    """Git quotes an unusual name as C would, byte by byte."""
    if not name.startswith('"'):
        return name
    raw = name[1:-1].encode("utf-8", "surrogateescape").decode("unicode_escape").encode("latin-1")
    return raw.decode("utf-8", "surrogateescape")
