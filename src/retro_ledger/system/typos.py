"""What a mistyped key was meant to be."""

from collections.abc import Collection


def close_match(typed: str, known: Collection[str]) -> str | None:
    """The known key that is one slip away from the typed one, or that starts with the same whole word."""
    typed = typed.lower().replace("-", "_")
    slips = (key for key in known if is_slip(typed, key))
    shortened = (key for key in known if key.startswith(f"{typed}_"))
    return next(slips, None) or next(shortened, None)


def is_slip(typed: str, meant: str) -> bool:
    """Whether they differ by at most one letter added, dropped or changed, or two letters swapped."""
    same = 0
    while same < min(len(typed), len(meant)) and typed[same] == meant[same]:
        same += 1
    typed, meant = typed[same:], meant[same:]
    swapped = typed[1:2] + typed[:1] + typed[2:]
    return meant in (typed[1:], swapped) or meant[1:] in (typed, typed[1:])
