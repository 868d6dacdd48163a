"""Seeded ledgers of any size, worded as unevenly as real ones.

A few problems take most of the entries, new ones keep turning up, and many are seen once. The
vocabulary grows with the ledger, and no two sightings share their paths, hashes or circumstances.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

ENTRIES_A_RETRO = 5
NEW_PROBLEM = 0.3

AGENTS = ("claude-code", "codex", "copilot", "gemini", "opencode")
KINDS = {"difficulty": ("DL", 80), "confusion": ("CONF", 8), "insight": ("INS", 8), "gift": ("GFT", 4)}
SYLLABLES = [start + vowel for start in "bdfghklmnprstvz" for vowel in ("a", "e", "i", "o", "u", "ar", "on")]
#: The commonest words of a sighting's circumstances. Invented words continue the list without end.
EVERYDAY = """
    build test review release migration fixture module schema branch package service worker handler parser
    report client server cache queue index export import login billing search upload layout router template
    snapshot container pipeline manifest plugin session payload endpoint storage archive preview checkout
""".split()  # noqa: SIM905
#: Each fault, in the ways that it may be told.
FAULTS = (
    ("{0} is not installed for {1} {2}", "the {1} image lacks {0} and its {2}", "{0} {1} was unavailable"),
    ("{0} times out on the {1} {2}", "the {2} of {0} hung waiting for {1}", "{0} stalls while {1} loads"),
    ("{0} keeps a stale {1} {2}", "the {1} in {0} was outdated", "{0} served yesterday's {2} for {1}"),
    ("{0} rejects the --{1} flag of {2}", "--{1} is refused by {0} {2}", "{0} does not accept --{1}"),
    ("{0} leaves {1} locked after {2}", "a {1} lock from {0} blocks {2}", "{1} was still locked by {0}"),
    ("{0} truncates long {1} {2}", "the {1} from {0} is truncated", "{0} cut off the {2} of a long {1}"),
    ("the {0} {1} check is flaky under {2}", "{0} fails {1} intermittently", "{2} makes {0} {1} flaky"),
    ("nothing documents {0} {1} {2}", "the docs for {0} omit {1}", "{0} needs an undocumented {1} {2}"),
    ("{0} overwrites the {1} of {2}", "my {1} was overwritten by {0}", "{0} silently replaced {2} {1}"),
    ("{0} crashes on an empty {1} {2}", "an empty {1} made {0} crash", "{0} panics when {2} has no {1}"),
)
TELLINGS = (
    "The {a} {b} step in {path} failed because {fault}; retried with the {c} {d} after {number} seconds.",
    "While updating the {a} {b} at {hash}, {fault}, so the {c} had to be redone through {d} {e}.",
    "{fault}, requiring a second pass over the {a} {b} and a manual check of {c} {d} in {path}.",
    "Expected the {a} {b} to finish, but {fault}. It took {number} attempts to reach the {c} {d}.",
    "{fault} (exit {number}). The {a} {b} for {c} was left half done, and {d} {e} waited on it.",
)
WORKAROUNDS = ("Ran the {a} by hand without {0}.", "Skipped {1} and repeated the {b} {c} afterwards.")
HINTS = ("Check {0} {1} before the {a} starts.", "Add a recipe that prepares {0} and reports its {2}.")


@dataclass(frozen=True)
class Sighting:
    """One entry's text. Sightings of one problem have the same `problem` number."""

    problem: int
    description: str
    workaround: str
    hint: str


def sightings(count: int, seed: int = 0) -> Iterator[Sighting]:
    """Invented entries. A longer run starts with the shorter one."""
    random = Random(seed)
    problems: list[tuple[tuple[str, ...], list[str]]] = []
    history: list[int] = []
    for _ in range(count):
        if not history or random.random() < NEW_PROBLEM:
            names = [_word(random.randrange(50, 50_000)), _some_word(random, 20), _some_word(random, 20)]
            problems.append((random.choice(FAULTS), names))
            history.append(len(problems) - 1)
        else:
            history.append(random.choice(history))
        faults, names = problems[history[-1]]
        details = {letter: _some_word(random, 1) for letter in "abcde"}
        description = random.choice(TELLINGS).format(
            fault=random.choice(faults).format(*names),
            path=f"src/{_some_word(random, 1)}/{_some_word(random, 1)}.py",
            hash=f"{random.getrandbits(32):08x}",
            number=random.randrange(2, 200),
            **details,
        )
        workaround, hint = (
            random.choice(forms).format(*names, **details) if random.random() < 0.7 else ""
            for forms in (WORKAROUNDS, HINTS)
        )
        yield Sighting(history[-1], description, workaround, hint)


def write_ledger(root: Path, retros: int, seed: int = 0) -> None:
    """Write that many valid 1.0 retros, of five entries each, under `root`."""
    random = Random(seed)
    seen = sightings(retros * ENTRIES_A_RETRO, seed)
    for number in range(retros):
        at = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=50 * number)
        agent, tag, stamp = random.choice(AGENTS), f"{random.getrandbits(32):08x}", f"{at:%Y-%m-%dT%H:%M:%SZ}"
        lines = ["---", 'schema_version: "1.0"', f'retro_id: "{stamp}-{agent}-{tag}"', f"agent: {agent}"]
        lines += [f'started_at: "{stamp}"', "entries:"]
        for place in range(1, ENTRIES_A_RETRO + 1):
            lines += _entry(next(seen), place, stamp, random)
        path = root / f"docs/harness/agents/{agent}/{at:%Y-%m-%d/T%H-%M-%SZ}-{tag}.retro.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join([*lines, "---", ""]), encoding="utf-8")


def _entry(sighting: Sighting, place: int, stamp: str, random: Random) -> list[str]:
    (kind,) = random.choices(list(KINDS), [share for _, share in KINDS.values()])
    fields = {
        "kind": kind,
        "description": sighting.description,
        "target": random.choice(("tooling", "tooling", "project", "plan", "")),
        "severity": random.choice(("annoying", "annoying", "degrading", "blocking")),
        "workaround": sighting.workaround,
        "suggested_encoding": sighting.hint,
    }
    return [
        f"  - id: {KINDS[kind][0]}-{place:03}",
        *(f"    {name}: {json.dumps(value)}" for name, value in fields.items() if value),
        "    system:",
        "      compound:",
        "        status: open",
        "        source: agent-self",
        f'        first_seen_at: "{stamp}"',
    ]


def _some_word(random: Random, commonest: int) -> str:
    """A word whose chance falls with its rank, as in any language, from rank `commonest` on."""
    return _word(int((commonest + 10) * random.paretovariate(0.45)) - 11)


def _word(rank: int) -> str:
    if rank < len(EVERYDAY):
        return EVERYDAY[rank]
    base = len(SYLLABLES)
    return "".join(SYLLABLES[rank // base**place % base] for place in range(3))
