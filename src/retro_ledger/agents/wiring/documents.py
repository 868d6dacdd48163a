"""The skill, the plugins and the lines for AGENTS.md. Their texts are in `texts/`."""

import re
from dataclasses import dataclass
from pathlib import Path

from retro_ledger.errors import FormatError
from retro_ledger.system import files

_MARK = "Written by `retro init`"
_BEGIN, _END = "<!-- retro:begin -->", "<!-- retro:end -->"


def _text(name: str) -> str:
    return files.read_text(Path(__file__).with_name("texts") / name)


@dataclass(frozen=True, slots=True)
class WholeFile:
    """A file that is ours for as long as it carries our mark. Anyone else's is left as it is."""

    path: str
    sources: tuple[str, ...]

    def is_in(self, text: str) -> bool:
        return _MARK in text

    def added(self, text: str | None) -> str:
        if text and not self.is_in(text):
            return text
        return "\n".join(map(_text, self.sources)).replace("\n", files.newline_of(text or ""))

    def removed(self, text: str) -> str | None:
        return None if self.is_in(text) else text


def skill(folder: str) -> WholeFile:
    return WholeFile(f"{folder}/retro/SKILL.md", ("skill.md",))


def plugin(path: str, source: str) -> WholeFile:
    return WholeFile(path, ("call.js", source))


@dataclass(frozen=True, slots=True)
class Instructions:
    """A few lines between two marks."""

    path: str = "AGENTS.md"

    def is_in(self, text: str) -> bool:
        return _BEGIN in text

    def added(self, text: str | None) -> str:
        lines = f"{_BEGIN}\n{_text('instructions.md')}{_END}"
        if not (text and (span := _span(text))):
            return files.appended(text or "", lines)
        return text[: span[0]] + lines.replace("\n", files.newline_of(text)) + text[span[1] :]

    def removed(self, text: str) -> str | None:
        if not (span := _span(text)):
            return text
        before, after = text[: span[0]], re.sub(r"\A\r?\n", "", text[span[1] :])
        return re.sub(r"(?<=\n)\r?\n\Z", "", before) + after or None


def _span(text: str) -> tuple[int, int] | None:
    if (begin := text.find(_BEGIN)) < 0:
        return None
    if (end := text.find(_END, begin)) < 0:
        line = text.count("\n", 0, begin) + 1
        raise FormatError(f"{_BEGIN} has no {_END} after it; add that, or delete both", line)
    return begin, end + len(_END)
