"""Group notes into problems. docs/problems.md explains the method and its limits."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from retro_ledger.grouping import lexicon
from retro_ledger.grouping.linkage import Cluster, clusters
from retro_ledger.grouping.terms import Vector, dot, spellings, summed, terms, unit
from retro_ledger.grouping.vectors import Profile, profile, vectors

#: The likeness that leaves little doubt: to one note, and to the sum of several, which is a fuller picture.
_SURE_OF_ONE = 0.35
_SURE_OF_SEVERAL = 0.45
#: A term with less weight is a stock word or part of the aftermath.
_TELLING = 1.0
_SOLVED = re.compile(lexicon.SOLVED)
#: How many members speak for a group.
_SAMPLE = 12
_TERMS_SHOWN = 5
_STEPS_A_REPORT = 500


@dataclass(frozen=True, slots=True)
class Note:
    """What grouping reads of an entry. `hint` is its suggested encoding; `key` overrules the text."""

    text: str
    workaround: str = ""
    hint: str = ""
    key: str | None = None


@dataclass(frozen=True, slots=True)
class Group:
    """Indexes of the notes of one problem, most typical first, and a few words that they share."""

    members: tuple[int, ...]
    terms: tuple[str, ...]


@dataclass(slots=True)
class _Wording:
    """Notes whose texts have the same terms. They count once, and always stay together."""

    notes: list[int]
    key: str | None


def group(notes: Sequence[Note], progress: Callable[[int, int], None] | None = None) -> list[Group]:
    """Put every note in exactly one group, largest group first, whatever the order of the notes.

    The same key always joins, different keys never do, and a keyed note attracts unkeyed ones like it.
    A group of one has no shared terms. `progress` hears the steps done and the steps in all, now and then.
    """
    steps = 2 * len(notes) + 1

    def tick(done: int) -> None:
        if progress and done % _STEPS_A_REPORT == 0:
            progress(done, steps)

    wordings, profiles = _wordings(notes, tick)
    points = vectors(profiles)
    keys = [wording.key for wording in wordings]
    groups = []
    for cluster in _join_keys(clusters(points, keys, lambda done: tick(len(notes) + done))):
        ranked = sorted(cluster.members)
        if len(ranked) > 2:
            ranked.sort(key=lambda member: -dot(points[member], cluster.total))
        members = tuple([note for member in ranked for note in wordings[member].notes])
        if len(ranked) > 1:
            shared = {term: cluster.total[term] - weight for term, weight in points[ranked[0]].items()}
        else:
            shared = dict(terms(notes[members[0]].text)) if len(members) > 1 else {}
        groups.append(Group(members, _as_written(shared, notes[members[0]].text)))
    if progress:
        progress(steps, steps)
    return sorted(groups, key=lambda found: -len(found.members))


def closely_matches(note: Note, others: Sequence[Note]) -> bool:
    """Whether a note is surely the same problem as others in its group. Give the most typical first."""
    if note.key and any(other.key == note.key for other in others):
        return True
    texts = tuple(other.text for other in others[:_SAMPLE] if not (note.key and other.key))
    sure = _SURE_OF_ONE if len(set(texts)) < 2 else _SURE_OF_SEVERAL
    if note.text in texts:
        return True
    own = terms(note.text)
    alike = dot(unit(own), _centre(texts)) >= sure
    return alike and not _SOLVED.search(note.text) and not _about_another_thing(own, texts)


def _about_another_thing(own: Mapping[str, float], texts: tuple[str, ...]) -> bool:
    """Whether the note is one of the others with its subject swapped: jq, not ripgrep, is missing."""
    known = [terms(text) for text in texts]
    subjects = {term for term in known[0] if all(other.get(term, 0) >= _TELLING for other in known)}
    new = {term for term, weight in own.items() if weight >= _TELLING and all(term not in it for it in known)}
    swaps = (own.keys() ^ other.keys() for other in known)
    return any(len(swap) == 2 and swap & subjects and swap & new for swap in swaps)


@lru_cache(maxsize=8)
def _centre(texts: tuple[str, ...]) -> Vector:
    return unit(summed(unit(terms(text)) for text in sorted(set(texts))))


def _wordings(notes: Sequence[Note], tick: Callable[[int], None]) -> tuple[list[_Wording], list[Profile]]:
    """The distinct wordings and their profiles, in an order that depends on their content alone."""
    content = [(note.text, note.workaround, note.hint, note.key or "") for note in notes]
    found: dict[tuple[str, ...], _Wording] = {}
    profiles = []
    for done, index in enumerate(sorted(range(len(notes)), key=content.__getitem__), 1):
        text, workaround, hint, key = content[index]
        described = terms(text) or {text: 1.0}
        name = (key, *sorted(described))
        if name in found:
            found[name].notes.append(index)
        else:
            found[name] = _Wording([index], key or None)
            profiles.append(profile(described, workaround, hint))
        tick(done)
    return list(found.values()), profiles


def _join_keys(found: list[Cluster]) -> list[Cluster]:
    """Keys join last, so that each way of wording a keyed problem attracts its own like."""
    first: dict[str, Cluster] = {}
    for cluster in found:
        if cluster.key and first.setdefault(cluster.key, cluster) is not cluster:
            first[cluster.key].absorb(cluster, 0.0)
    return [cluster for cluster in found if not cluster.key or first[cluster.key] is cluster]


def _as_written(weights: Mapping[str, float], text: str) -> tuple[str, ...]:
    """The weightiest terms as the text spells them, less those that are part of another."""
    written = spellings(text) if weights else {}
    shown: list[str] = []
    for term in sorted(weights, key=weights.__getitem__, reverse=True):
        if len(shown) == _TERMS_SHOWN or not weights[term]:
            break
        if term in written and not any(written[term] in word for word in shown):
            shown.append(written[term])
    return tuple(shown)
