"""What exported run notes say: outcomes, friction, how well notes were kept, and who did the work."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import mean

from retro_ledger import known
from retro_ledger.agents.run import Item, Run
from retro_ledger.matching import likeness
from retro_ledger.redact import quote, redact
from retro_ledger.sessions.findings import Evidence, Finding
from retro_ledger.signals import delegation, finding_at

_TRACKING = "session-tracking"
_PROVENANCE = "delegation-metadata"
_WORDING = known.load("orchestration")["notes"]


@dataclass(frozen=True, slots=True, kw_only=True)
class NoteReport:
    """The sum of a run's notes.

    `sizes` counts notes as sparse (under 50 tokens), appropriate or verbose (over 500). `coverage`
    is the share of required notes that exist, and `score` the share that are also of appropriate
    size. `extra_tokens` were spent by seats outside the run, and are no part of its total.
    `review_share` is the review role's share of all the notes' bytes, and `checklist_bytes` is the
    average size of a review checklist.
    """

    items: int
    outcomes: Mapping[str, int]
    files: tuple[str, ...]
    friction: tuple[str, ...]
    observations: tuple[str, ...]
    tests: Mapping[str, int]
    coverage: float | None
    score: float | None
    sizes: Mapping[str, int]
    missing: tuple[str, ...]
    provenance: tuple[str, ...]
    isolation: tuple[str, ...]
    extra_tokens: int | None
    review_share: float | None = None
    checklist_bytes: int | None = None
    largest_note: str | None = None
    largest_bytes: int | None = None


def report(items: Sequence[Item], checklist: str) -> NoteReport:
    """`checklist` is the key of the note that holds a review's checklist."""
    sections = [_sections(item) for item in items if item.notes.get(_TRACKING)]
    required = [(item, key) for item in items for key in item.required]
    sizes = [_size(key, item.notes[key]) for item, key in required if item.notes.get(key)]
    provenance = [item.notes[_PROVENANCE] for item in items if item.notes.get(_PROVENANCE)]
    extra = [
        int(seat[2]) for text in provenance for seat in _seats(text, "extra-seats") if _is_number(seat[2])
    ]
    tests: Counter[str] = Counter()
    for number, verdict in re.findall(
        r"\b(\d{1,9}) (pass|fail|skip)", " ".join(each["test"] for each in sections).lower()
    ):
        tests[{"pass": "passed", "fail": "failed", "skip": "skipped"}[verdict]] += int(number)
    volume = [(len(body.encode()), item, key) for item in items for key, body in item.notes.items() if body]
    checklists = [size for size, _, key in volume if key == checklist]
    largest = max(volume, key=lambda note: note[0], default=None)
    return NoteReport(
        items=len(items),
        outcomes=dict(Counter(_outcome(each["outcome"]) for each in sections)),
        files=_unique([name for each in sections for name in _files(each["file"])]),
        friction=_unique([point for each in sections for point in _points(each["friction"])]),
        observations=_unique([point for each in sections for point in _points(each["observation"])]),
        tests=dict(tests),
        coverage=len(sizes) / len(required) if required else None,
        score=sizes.count("appropriate") / len(required) if required else None,
        sizes=dict(Counter(sizes)),
        missing=_unique([f"{item.id}: {key}" for item, key in required if not item.notes.get(key)]),
        provenance=_unique([line for text in provenance if _fields(text) for line in text.splitlines()[:2]]),
        isolation=_unique(re.findall(r"\b(inline|worktree)\b", " ".join(provenance).lower())),
        extra_tokens=sum(extra) if extra else None,
        review_share=_review_share(volume),
        checklist_bytes=round(mean(checklists)) if checklists else None,
        largest_note=largest and quote(f"{largest[1].id}: {largest[2]}"),
        largest_bytes=largest and largest[0],
    )


def _review_share(volume: Sequence[tuple[int, Item, str]]) -> float | None:
    """None for an export that gives no roles."""
    if not any(key in item.roles for _, item, key in volume):
        return None
    reviews = sum(size for size, item, key in volume if item.roles.get(key, "").lower() == "review")
    return reviews / sum(size for size, _, _ in volume)


def total(items: Sequence[Item], field: str) -> int | None:
    """A provenance figure, counted once for each run however many items repeat it or point at it."""
    by_run: dict[str, int] = {}
    for item in items:
        fields = _fields(item.notes.get(_PROVENANCE, ""))
        if _is_number(fields.get(field, "")):
            by_run.setdefault(fields.get("run", item.id), int(fields[field]))
    return sum(by_run.values()) if by_run else None


def delegations(item: Item, settings: Mapping[str, str]) -> Iterator[delegation.Delegation]:
    """One for each seat. A substituted or self-reported model is recorded, but is no mismatch."""
    text = item.notes.get(_PROVENANCE, "")
    fields = _fields(text)
    seats = [(seat, model) for seat, model, _ in _seats(text, "seats")] if fields else list(_in_prose(text))
    if "model" in fields and "seats" not in fields:
        seats = [("unnamed", fields["model"])]
    seats += [(seat, model) for seat, model, _ in _seats(text, "extra-seats")]
    substituted = re.findall(r"[\w-]+", fields.get("substituted", ""))
    names_seats = any(seat in substituted for seat, _ in seats)
    for seat, model in seats:
        expected, aligned = delegation.scored(seat, model, settings)
        excused = seat in substituted or (substituted and not names_seats)
        if aligned is False and (excused or fields.get("model-source") == "self-report"):
            aligned = None
        yield delegation.Delegation(
            role=quote(seat, 40), model=quote(model, 60) or None, expected=expected, aligned=aligned
        )


def findings(run: Run, items: Sequence[Item], settings: Mapping[str, str]) -> Iterator[Finding]:
    """The friction that the notes name, and seats on the wrong model."""
    points = [(item, point) for item in items for point in _points(_sections(item)["friction"])]
    for group in likeness.clustered(points, lambda pair: pair[1]):
        at, point = [_place(run, item) for item, _ in group], group[0][1]
        yield finding_at("noted-friction", at, point=point, quoted=quote(point, 250))
    places = [(each, _place(run, item)) for item in items for each in delegations(item, settings)]
    yield from delegation.misaligned(run, places, settings)


def _place(run: Run, item: Item) -> Evidence:
    return Evidence(run.path, None, f"item {quote(item.id, 40)}")


def _sections(item: Item) -> dict[str, str]:
    """A tracking note's text under each label, whether that is `Label:` or a heading."""
    found = dict.fromkeys(("outcome", "file", "deviation", "friction", "observation", "test"), "")
    parts = re.split(_WORDING["label"], redact(item.notes.get(_TRACKING, "")))
    for label, heading, text in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        found[(label or heading).lower().removesuffix("s")] += f"\n{text.strip()}"
    return found


def _outcome(text: str) -> str:
    words = {"succe": "success", "partial": "partial", "fail": "failed", "skip": "skipped"}
    found = re.search("|".join(words), text.lower())
    return words[found[0]] if found else "unstated"


def _files(text: str) -> list[str]:
    names = (word.strip("`*\"'()").rstrip(".:") for word in re.split(r"[\s,;]+", text))
    return [
        name.strip("`")
        for name in names
        if ("/" in name or "." in name or name.endswith("file")) and name.lower() != "n/a"
    ]


def _points(text: str) -> list[str]:
    points = (point.strip() for point in re.split(r"\n[ \t]{0,8}(?:[-*]|\d{1,3}\.) ", text))
    return [point for point in points if not re.fullmatch(_WORDING["nothing"], point)]


def _unique(texts: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(quote(text, 400) for text in texts))


def _size(key: str, body: str) -> str:
    tokens = len(body) / 4
    if tokens < 50:
        return "sparse"
    return "verbose" if tokens > 500 and "spec" not in key else "appropriate"


def _is_number(text: str) -> bool:
    return text.isdecimal() and len(text) < 16


def _fields(text: str) -> dict[str, str]:
    """The fields of a provenance line; none for a note in prose."""
    line = " ".join(text.partition("\n")[0].split())
    structured = re.fullmatch(r"adapter=\S++(?: [a-z-]++=\S++)+", line)
    return dict(token.split("=", 1) for token in line.split()) if structured else {}


def _seats(text: str, field: str) -> list[list[str]]:
    """The `seat:model:tokens` triples of a field, with what is absent left empty."""
    found = re.search(rf"(?<!\S){field}=(\S+)", text)
    return [[*seat.split(":"), "", ""][:3] for seat in found[1].split(",") if seat] if found else []


def _in_prose(text: str) -> Iterator[tuple[str, str]]:
    lowered = text.lower()
    models = re.findall(r"\b(?:haiku|sonnet|opus)\b", lowered)
    for clause in re.split(r"[.;,\n]| and ", lowered) if len(models) > 1 else [lowered]:
        model = re.search(r"\b(?:haiku|sonnet|opus)\b", clause)
        if model:
            seats = (seat for seat, cues in _WORDING["seats"].items() if re.search(cues, clause))
            yield next(seats, "unnamed"), model[0]
