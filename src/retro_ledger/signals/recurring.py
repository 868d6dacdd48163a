"""Corrections that people make in one session after another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from retro_ledger.agents.run import Run, Step
from retro_ledger.matching import likeness
from retro_ledger.redact import quote
from retro_ledger.sessions.findings import key_of
from retro_ledger.sessions.trace import Trace
from retro_ledger.signals import corrections, phrases

#: Words that any correction may hold, whatever it is about.
_OBJECTING = (
    "no nope never always stop wrong incorrect undo revert please told said meant asked wanted want why "
    "again still already actually just like right correct sure thought look forgot missed instead wait need "
    "think change fix thing way file code work make add"
)
#: Past its first sentences a prompt goes on to the next task.
_READ = 200


@dataclass(frozen=True, slots=True)
class RecurringCorrection:
    """`remedy` is the rule in a person's own words, where one of them stated it."""

    key: str
    title: str
    remedy: str | None
    places: list[tuple[Run, Step]]


@dataclass(frozen=True, slots=True)
class _Said:
    run: Run
    step: Step
    words: str
    rule: str
    subjects: frozenset[str]


def corrections_across(sessions: Sequence[Trace]) -> list[RecurringCorrection]:
    """What people had to say in two sessions or more, the commonest first."""
    if len(sessions) < 2:
        return []
    found = []
    for same in _same_subjects([said for trace in sessions for said in _said(trace)]):
        if len({(said.run.agent, said.run.id, said.run.path) for said in same}) < 2:
            continue
        typical = min(same, key=lambda said: (not said.rule, len(said.words)))
        correction = RecurringCorrection(
            key=key_of(corrections.cause(typical.words)),
            title=f'People keep having to correct the agent: "{quote(typical.rule or typical.words, 120)}"',
            remedy=quote(typical.rule, 320) or None,
            places=[(said.run, said.step) for said in same],
        )
        found.append(correction)
    return sorted(found, key=lambda correction: -len(correction.places))


def _said(trace: Trace) -> Iterator[_Said]:
    """The corrections that are spelt out and name their subject. "No, undo that" could be about anything."""
    for objection in corrections.objections(trace):
        if objection.weak or not objection.explicit or objection.deed == "came back with a failure":
            continue
        rule = phrases.rule_in(objection.words)
        # What follows a refused call is often just the next task.
        if not rule and phrases.tone(objection.words) in (None, "swears"):
            continue
        stems = likeness.subjects(rule or objection.words[:_READ]) - likeness.subjects(_OBJECTING)
        # The stemmer leaves the plural of an acronym, such as PRs.
        subjects = {stem.removesuffix("s") for stem in stems}
        if subjects:
            yield _Said(trace.run, objection.steps[0], objection.words, rule, frozenset(subjects))


def _same_subjects(corrections: Sequence[_Said]) -> list[list[_Said]]:
    """Each joins the first group whose first member is about the same, found through an inverted index."""
    groups: list[list[_Said]] = []
    by_subject: dict[str, list[int]] = {}
    for said in corrections:
        candidates = sorted({number for word in said.subjects for number in by_subject.get(word, ())[-50:]})
        home = next((groups[number] for number in candidates if _agree(said, groups[number][0])), None)
        if home:
            home.append(said)
            continue
        for word in said.subjects:
            by_subject.setdefault(word, []).append(len(groups))
        groups.append([said])
    return groups


def _agree(one: _Said, other: _Said) -> bool:
    """The fewer subjects two corrections share, the less else they may hold."""
    shared = len(one.subjects & other.subjects)
    fewer, more = sorted((len(one.subjects), len(other.subjects)))
    if shared == 1:
        # "Use pnpm" and "Use pnpm, not npm". Outside a rule, one word says too little.
        if not (one.rule and other.rule) or phrases.forbids(one.rule) != phrases.forbids(other.rule):
            return False
        return fewer == 1 and likeness.similarity(one.rule, other.rule) >= likeness.SAME
    if shared == 2:
        return fewer == 2 and more <= 5
    return shared >= 0.5 * fewer and shared >= 0.35 * more
