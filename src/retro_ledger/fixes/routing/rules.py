"""Titled rules in a Markdown file of instructions."""

import re

from retro_ledger.system import files
from retro_ledger.text import one_line

HEADING = "## Rules from retros"


def inert(text: str) -> str:
    """An entry's words on one line, unable to start a comment, a link or an `@file` import."""
    parts = re.split(r"(`[^`]+`)", one_line(text))
    parts[::2] = (
        re.sub(r"<(?=[\w/!?])|(?<![\w.])@(?=\S)|(?<=\])\(|`", r"\\\g<0>", part) for part in parts[::2]
    )
    return re.sub(r"^[#>~=+*-]", r"\\\g<0>", "".join(parts))


def with_rule(page: str, title: str, body: str) -> str:
    """The page with the rule under one heading, in title order.

    Were rules added at the end, any two branches that each add one would conflict.
    """
    own = re.match(r"#+ +(.+)\n+(?=\S)", body)
    if own:
        title, body = own[1], body[own.end() :]
    rule = f"### {title}\n\n{body.strip()}\n"
    lines = re.findall(r"[^\n]*\n|[^\n]+", page)
    headings = _headings(lines)
    start = next((at for at, text in headings if text == HEADING), None)
    if start is None:
        return files.appended(page, f"{HEADING}\n\n{rule}")
    for at, text in headings:
        ends_section = not text.startswith("###")
        if at > start and (
            ends_section or (text.startswith("### ") and text[4:].casefold() > title.casefold())
        ):
            return files.appended("".join(lines[:at]), rule) + files.newline_of(page) + "".join(lines[at:])
    return files.appended(page, rule)


def _headings(lines: list[str]) -> list[tuple[int, str]]:
    found, fence = [], ""
    for at, line in enumerate(lines):
        text = files.plain(line).rstrip()
        marker = re.match(r" {0,3}(`{3,}|~{3,})", text)
        if marker:
            fence = "" if fence and marker[1].startswith(fence) else fence or marker[1]
        elif not fence and re.match(r"#{1,6} ", text):
            found.append((at, text))
    return found
