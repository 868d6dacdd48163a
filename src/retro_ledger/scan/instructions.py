"""What a repository's instruction files and skills tell agents to run and to read."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from retro_ledger import known
from retro_ledger.agents import catalog
from retro_ledger.agents.wiring import rules
from retro_ledger.errors import FormatError
from retro_ledger.system import files
from retro_ledger.system.repository import Repository
from retro_ledger.text import CODE_SPAN, FENCE, outside_fences

_SHELLS = ("", "sh", "bash", "zsh", "shell", "console", "terminal", "powershell", "pwsh", "cmd")
#: A longer line is data, such as an inlined picture.
_LONGEST_LINE = 2000
_PATH = r"[\w@.~/$*<>{}:-]*[\w/*>}]"
_CLAUSE_END = r"[.;!?](?:\s|$)|[。；]"
#: A blank line, an item of a list or a row of a table. None of them goes on with the sentence above.
_ITEM = r"\s*(?:$|[-+*|]|\d+[.)] )"


def says(what: str, text: str) -> bool:
    """Whether the text matches one of the lists of `known/instructions.toml`."""
    return any(re.search(pattern, text, re.IGNORECASE) for pattern in known.load("instructions")[what])


class Line(NamedTuple):
    """`text` is exact, but for its LF. `above` is what introduces it: a heading, a lead-in, a comment,
    a table's first row, the start of its sentence, or a command that sets up the shell.

    `language` is that of its fenced block, and None outside one. `below` goes on with its paragraph.
    """

    path: str
    number: int
    text: str
    above: str
    language: str | None
    below: str = ""


class Mention(NamedTuple):
    """A command or a path in a line."""

    line: Line
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.line.text[self.start : self.end]

    @property
    def before(self) -> str:
        """The words of its own clause that lead up to it."""
        return re.split(_CLAUSE_END, _words_only(self.line.text[: self.start]))[-1]

    @property
    def after(self) -> str:
        head, tail = self.line.text[: self.end], f"{self.line.text[self.end :]} {self.line.below}"
        return re.split(_CLAUSE_END, _words_only(head, tail))[0]

    @property
    def is_warned_of(self) -> bool:
        """Whether the text may be speaking against it."""
        before = f"{_words_only(self.line.above)} {self.before}"
        return says("warns_before", before) or says("warns_after", self.after)


def _words_only(head: str, tail: str | None = None) -> str:
    """`head`, or else the `tail` that follows it, without the code in it: `--no-cache` forbids nothing."""
    is_in_code = head.count("`") % 2
    text = head + "`" * is_in_code if tail is None else "`" * is_in_code + tail
    return re.sub(r"`[^`]*`|(?<!\S)--?\w\S*", " ", text)


class Instructions:
    """The instruction files and skills below a root, by their real paths from it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.repository = Repository(root)

    @cached_property
    def tracked(self) -> list[str]:
        return self.repository.tracked()

    @cached_property
    def readers(self) -> dict[str, list[catalog.Agent]]:
        """For each instruction file, the agents that load it. The root's own files come first."""
        names = {PurePosixPath(name).name for name in catalog.RULE_FILES}
        nested = {name.rpartition("/")[0] for name in self.tracked if name.rpartition("/")[2] in names}
        found: dict[str, list[catalog.Agent]] = {}
        for folder in dict.fromkeys(self.root / name for name in ("", *sorted(nested))):
            for agent in catalog.AGENTS.values():
                for name in self._inside(sorted(rules.files_read(folder, agent, personal=False))):
                    found.setdefault(name, []).append(agent)
        return found

    @cached_property
    def pages(self) -> dict[str, str]:
        """The exact text of each file, skills last. One that cannot be read tells agents nothing."""
        folders = sorted({agent.skills for agent in catalog.AGENTS.values()})
        skills = [page for folder in folders for page in sorted(self.root.glob(f"{folder}/*/SKILL.md"))]
        found = {}
        for name in (*self.readers, *self._inside([it for it in skills if it.parent.name != "retro"])):
            with suppress(FormatError):
                found[name] = files.read_exact(self.root / name)
        return found

    def is_skill(self, name: str) -> bool:
        return name not in self.readers

    def reaches(self, name: str, agent: catalog.Agent) -> bool:
        return self.is_skill(name) or agent in self.readers[name]

    def ending_in(self, tail: str) -> list[str]:
        """The tracked files and folders whose paths end in these whole names."""
        found = (f"/{name}/".rpartition(f"/{tail}/") for name in self.tracked if tail in name)
        return sorted({f"{head}/{tail}".lstrip("/") for head, is_there, _ in found if is_there})

    def is_ignored(self, name: str) -> bool:
        """Whether git ignores the path, as a file or as a folder."""
        return bool(self.repository.ignored([name, f"{name}/"]))

    def _inside(self, paths: Sequence[Path]) -> Iterator[str]:
        for path in map(Path, map(os.path.realpath, paths)):
            if path.is_relative_to(self.root) and path.is_file():
                yield path.relative_to(self.root).as_posix()


def commands(pages: Mapping[str, str], word: str) -> Iterator[Mention]:
    """Each code span, and each line of a block of shell, that holds the word."""
    for line in _lines_with(pages, word):
        if line.language is None:
            spans = [found.span(1) for found in re.finditer(CODE_SPAN, line.text)]
        else:
            typed = re.match(r"\s*(?:[$>] )?([^#\s].*?)\s*(?:\s#.*)?$", line.text)
            spans = [typed.span(1)] if typed and line.language in _SHELLS else []
        yield from (Mention(line, *span) for span in spans if word in line.text[slice(*span)])


def paths(pages: Mapping[str, str], name: str) -> Iterator[Mention]:
    """Each word that is written like a path, and ends in this name."""
    for line in _lines_with(pages, name):
        for found in re.finditer(_PATH, line.text):
            # Neither bold type, an import's `@` nor a line number is part of the path.
            path = re.fullmatch(r"(?:\*\*|@)?(?:\./)?(.*?)(?::\d+)?(?:\*\*)?", found[0])
            if path and re.search(r"[./]", path[1]) and PurePosixPath(path[1]).name == name:
                yield Mention(line, found.start() + path.start(1), found.start() + path.end(1))


def _lines_with(pages: Mapping[str, str], word: str) -> Iterator[Line]:
    for path, page in pages.items():
        if word in page:
            yield from (it for it in _lines(path, page) if word in it.text and len(it.text) < _LONGEST_LINE)


def _lines(path: str, page: str) -> Iterator[Line]:
    """Every line but the fences, and what is commented out."""
    texts = page.split("\n")
    prose = dict(outside_fences(texts))
    comments = (found.span() for found in re.finditer(r"(?s)<!--.{0,20000}?-->", page))
    hidden = {at for start, end in comments for at in _whole_lines(page, start, end)}
    heading = lead_in = table_head = unfinished = comment = set_up = language = ""
    for at, text in enumerate(texts):
        bare = text.removeprefix(files.BOM).strip()
        if at in hidden:
            continue
        if at in prose:
            is_item, following = re.match(_ITEM, bare), prose.get(at + 1, "")
            above = f"{lead_in} {table_head}" if is_item else unfinished
            below = "" if re.match(rf"{_ITEM}|#+ ", following) else following
            yield Line(path, at + 1, text, f"{heading} {above}", None, below)
            heading = bare if re.match(r"#+ ", bare) else heading
            table_head = (table_head or bare) if bare.startswith("|") else ""
            unfinished = re.split(_CLAUSE_END, bare)[-1]
            if bare.rstrip("*_").endswith(":") or re.fullmatch(r"\W*\*\*[^*]+\*\*", bare):
                lead_in = unfinished
            elif not is_item:
                lead_in = ""
        elif fence := re.match(FENCE, bare):
            language, comment, set_up = fence[2].lower(), "", ""
        else:
            comment = bare if bare.startswith("#") else bare and comment
            yield Line(path, at + 1, text, f"{heading} {lead_in} {comment} {set_up}", language)
            set_up = bare if says("sets_up_shell", bare) else set_up


def _whole_lines(page: str, start: int, end: int) -> range:
    """The indexes of the lines of a comment, but for one on which other text comes before it."""
    first = page.count("\n", 0, start) + bool(page[page.rfind("\n", 0, start) + 1 : start].strip())
    return range(first, page.count("\n", 0, end) + 1)
