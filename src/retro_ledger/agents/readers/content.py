"""The content of a message, which is text or a list of blocks."""

import re

#: What an editor, or an app that drives the agent, adds to a prompt.
_ADDED_BLOCK = r"(?s)<(system[-_](?:reminder|instructions?)|ide_\w+)>.*?(?:</\1>|\Z)"
#: Where a block, or an object that has taken the place of a string, holds its text.
_TEXT_KEYS = ("text", "content", "output", "value")


def text_of(content: object) -> str:
    """The text of content that is a string or a list of blocks."""
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        return text_of(next((content[key] for key in _TEXT_KEYS if key in content), None))
    return ""


def between(text: str, opening: str, closing: str) -> str:
    """What follows the first `opening`, up to `closing` or the end. Empty if there is no opening."""
    return text.partition(opening)[2].partition(closing)[0]


def without_added(prompt: str) -> str:
    """The part of a prompt that a person typed."""
    return re.sub(_ADDED_BLOCK, "", prompt).strip()
