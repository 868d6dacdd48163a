"""The content of a message, which is text or a list of blocks."""


def text_of(content: object) -> str:
    """The text of content that is a string or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        content = content.get("text")
    return content if isinstance(content, str) else ""


def between(text: str, opening: str, closing: str) -> str:
    """What follows the first `opening`, up to `closing` or the end. Empty if there is no opening."""
    return text.partition(opening)[2].partition(closing)[0]
