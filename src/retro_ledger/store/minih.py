"""minih's run logs in `docs/retros`: each finished run reads as one retro."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from retro_ledger import known
from retro_ledger.agents import catalog
from retro_ledger.model import KINDS, SEVERITIES, Notice, word
from retro_ledger.store import layout
from retro_ledger.store.retros import Fields, bad_time
from retro_ledger.system import files
from retro_ledger.text import digest
from retro_ledger.times import parse_time, stamp

# A run ends at the next heading, or at the quoted stub of a failed run.
_BOUNDARY = re.compile(r"^(?=## |>[^\n#]{0,8}## )", re.M)
_HEADING = re.compile(r"## (\d{4}-\d\d-\d\dT\S+) [—–-]+ (.+)")
_BULLET = re.compile(r"[-*] \**([A-Za-z][A-Za-z -]{0,30}?)\**(?: \(target: ([^)\n]*)\))?\**:\** ?(.*)", re.S)
_DIFFICULTY = re.compile(r"\[([^\]\n]*)\] (?:([^:\n]{1,64}): )?(.*)", re.S)
_LOG_NAME = r"(?i)^[^.].*(?<!\.legacy)\.md$"


def paths(root: Path) -> list[str]:
    logs = files.names_in(root / layout.MINIH_LOGS)
    return [f"{layout.MINIH_LOGS}/{name}" for name in logs if re.search(_LOG_NAME, name)]


def holds(path: str) -> bool:
    return path.startswith(f"{layout.MINIH_LOGS}/")


def runs(root: Path, path: str, warnings: list[Notice]) -> Iterator[Fields]:
    """Each run of a log, as the front matter of a retro."""
    line = 1
    for block in _BOUNDARY.split(files.read_text(root / path)):
        heading = _HEADING.match(block)
        if heading and (started_at := parse_time(heading[1])):
            yield _run(heading, started_at, block[heading.end() :])
        elif heading:
            warnings.append(Notice(path, line, bad_time("the run's time", heading[1]) + "; run left out"))
        line += block.count("\n")


def _run(heading: re.Match[str], started_at: datetime, body: str) -> Fields:
    name, _, run_id = heading[2].strip().partition(" / ")
    kinds = known.load("logs")["minih"]["kinds"]
    facts, entries, numbers = {}, [], Counter[str]()
    for bullet in filter(None, map(_BULLET.match, _bullets(body))):
        label = re.sub(r"[ -]", "", bullet[1].lower())
        facts[label] = bullet[3].strip()
        for fields in _entries(kinds[label], bullet[2], bullet[3]) if label in kinds else ():
            numbers[fields["kind"]] += 1
            entries.append({"id": f"{KINDS[fields['kind']]}-{numbers[fields['kind']]:03}", **fields})
    agent, run_id = catalog.spelled(name), facts.get("runid") or run_id or heading[1]
    return {
        "schema_version": "1.0",
        "retro_id": f"{stamp(started_at)}-{agent}-{digest(run_id)[:8]}",
        "agent": agent,
        "run_id": run_id,
        "plan_id": facts.get("planid"),
        "started_at": stamp(started_at, "milliseconds"),
        "summary": facts.get("summary", ""),
        "entries": entries,
    }


def _bullets(body: str) -> list[str]:
    """Split at the labels that minih writes. Its text is not escaped, so other lines belong to the text."""
    minih = known.load("logs")["minih"]
    bullets: list[list[str]] = []
    for line in body.split("\n"):
        found = _BULLET.match(line)
        if found and re.sub(r"[ -]", "", found[1].lower()) in (*minih["facts"], *minih["kinds"]):
            bullets.append([line])
        elif bullets:
            bullets[-1].append(line)
    return ["\n".join(lines) for lines in bullets]


def _entries(kind: str, target: str | None, text: str) -> Iterator[Fields]:
    marker = r"\n +[-*] (?=\[)" if kind == "difficulty" and re.match(r"\s*[-*] \[", text) else r"\n +[-*] "
    items = re.split(marker, text) if text.lstrip(" ").startswith("\n") else [text]
    for item in filter(None, map(str.strip, items)):
        fields: Fields = {"kind": kind, "description": item, "target": target}
        found = _DIFFICULTY.match(item)
        if found and kind == "difficulty":
            description, opening, workaround = found[3].partition(" (workaround: ")
            fields |= {"description": description or item, "target": found[2]}
            fields["severity"] = word(found[1]) if word(found[1]) in SEVERITIES else None
            fields["workaround"] = workaround.removesuffix(")") if opening else None
        yield {key: value for key, value in fields.items() if value}
