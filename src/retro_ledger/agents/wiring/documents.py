"""The skill and the plugins: whole files, whose texts are in `texts/`."""

import re
from dataclasses import dataclass
from pathlib import Path

from retro_ledger.system import files
from retro_ledger.text import digest

#: The comment that marks a file as ours. It gives a checksum of the rest, which tells if someone edited it.
_MARK = r"(?m)^(?:<!--|//) Written by `retro init`(?: \((\w+)\))?.*"
#: Release 0.1.0 gave no checksum in the mark. These are those of its skill and its two plugins.
_FIRST_RELEASE = ("3d2dfb1c", "d9913137", "594ce815")


def text_of(name: str) -> str:
    return files.read_text(Path(__file__).with_name("texts") / name)


def is_untouched(text: str) -> bool:
    """Whether some release of retro wrote this file, and no more than a formatter has been over it since."""
    mark = re.search(_MARK, files.plain(text))
    return mark is not None and _checksum(text) in (mark[1], *_FIRST_RELEASE)


def _checksum(text: str) -> str:
    return digest(re.sub(r"[\W_]+", "", re.sub(_MARK, "", files.plain(text))))[:8]


@dataclass(frozen=True, slots=True)
class WholeFile:
    """A file that is ours until someone edits it. Anyone else's is left as it is."""

    path: str
    sources: tuple[str, ...]

    def is_in(self, text: str) -> bool:
        return re.search(_MARK, files.plain(text)) is not None

    def added(self, text: str | None) -> str:
        if text and not is_untouched(text):
            return text
        ours = "\n".join(map(text_of, self.sources))
        if text and _checksum(text) == _checksum(ours):
            return text
        return ours.replace("{checksum}", _checksum(ours)).replace("\n", files.newline_of(text or ""))

    def removed(self, text: str) -> str | None:
        return None if is_untouched(text) else text

    def remark(self, text: str) -> str:
        if is_untouched(text):
            return ""
        if self.is_in(text):
            return f"{self.path} has been edited, so it was left as it is. Delete it to get retro's."
        return f"{self.path} is not retro's own, so it was left as it is."


def skill(folder: str) -> WholeFile:
    return WholeFile(f"{folder}/retro/SKILL.md", ("skill.md",))


def plugin(path: str, source: str) -> WholeFile:
    return WholeFile(path, ("call.js", source))
