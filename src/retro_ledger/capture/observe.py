"""Note something in an agent's buffer. This runs inside an agent's turn, so it imports little."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from retro_ledger.agents import names
from retro_ledger.errors import FormatError, InputError
from retro_ledger.model import KINDS, LENGTHS, SEVERITIES, SOURCES, Observation, choice, problem_key, word
from retro_ledger.redact import redact
from retro_ledger.store import buffers, layout
from retro_ledger.system import files, git
from retro_ledger.times import stamp
from retro_ledger.workspace import Workspace


def observe(workspace: Workspace, observations: Sequence[Observation], agent: str | None) -> None:
    workspace.require_enabled()
    entries = []
    for number, observation in enumerate(observations, 1):
        try:
            entries.append(_checked(observation))
        except InputError as error:
            raise type(error)(f"entry {number}: {error}" if observations[1:] else str(error)) from None
    _record(workspace, names.calling(agent) or names.UNKNOWN, entries, 30)


def keep_findings(
    workspace: Workspace, agent: str, findings: Mapping[str, Observation], *, lock_timeout: float = 30
) -> int:
    """Buffer each finding whose fingerprint the ledger has never seen, and say how many there were."""
    from retro_ledger.store import retros

    workspace.require_enabled()
    if not findings:
        return 0
    # A lock apart from the buffers' own, so that two scans of one session cannot both find it new.
    with files.locked(layout.writable(workspace.root, f"{layout.BUFFERS}/findings"), lock_timeout):
        new = dict(findings)
        # Buffers first: an entry that a drain moves meanwhile is then seen at least once.
        for listed in (buffers.every_file(workspace.root, workspace.top), retros.paths(workspace.root)):
            for path in listed:
                with suppress(FormatError):
                    content = files.read_bytes(workspace.root / path, limit=2**30)
                    for seen in re.findall(rb"finding: *[\"']?(\w+)", content):
                        new.pop(seen.decode(), None)
        entries = [_checked(observation, clip=True) for observation in new.values()]
        for entry, fingerprint in zip(entries, new, strict=True):
            entry["system"]["retro"]["finding"] = fingerprint
        _record(workspace, names.spelled(agent), entries, lock_timeout)
    return len(entries)


def from_json_lines(text: str, defaults: Mapping[str, str]) -> list[Observation]:
    """One observation a line, each an object with the fields of `Observation`."""
    observations = []
    for number, line in enumerate(files.plain(text).split("\n"), 1):
        # An agent's answer often comes in a Markdown fence.
        if not line.strip() or line.startswith("```"):
            continue
        try:
            observations.append(_from_json(line, defaults))
        except InputError as error:
            raise InputError(f"line {number}: {error}; nothing was recorded") from None
    return observations


def _from_json(line: str, defaults: Mapping[str, str]) -> Observation:
    try:
        typed = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not JSON ({getattr(error, 'msg', 'past a limit of nesting or size')})") from None
    if not isinstance(typed, dict):
        raise InputError('each line must be an object, such as {"description": "…"}')
    fields = {word(key).replace("-", "_"): value for key, value in typed.items() if value is not None}
    evidence = fields.pop("evidence", [])
    evidence = evidence if isinstance(evidence, list) else [evidence]
    allowed = Observation.__dataclass_fields__
    for key, value in (*fields.items(), *(("evidence", item) for item in evidence)):
        if key not in allowed:
            raise InputError(f"{key[:40]!r} is not a field; use: {', '.join(allowed)}")
        if not isinstance(value, str):
            raise InputError(f"{key} must be text")
    observation = Observation(**{"description": "", **defaults, **fields, "evidence": tuple(evidence)})
    _checked(observation)
    return observation


def _checked(observation: Observation, *, clip: bool = False) -> dict[str, Any]:
    """The entry's fields, redacted."""
    kind = "gift" if word(observation.kind) == "win" else choice("kind", observation.kind, KINDS)
    entry: dict[str, Any] = {"kind": kind}
    for field, (shortest, longest) in LENGTHS.items():
        typed = getattr(observation, field) or ""
        text = _storable(field, typed.encode(errors="replace").decode() if clip else typed)
        # A mask may be longer or shorter than the secret, and neither should cost the entry.
        if not clip and (len(typed) < shortest or min(len(typed), len(text)) > longest):
            wanted = f"{shortest} to {longest:,}" if shortest else f"at most {longest:,}"
            raise InputError(f"the {field} must be {wanted} characters long; this one has {len(typed):,}")
        entry[field] = text[:longest] if clip else text
    if observation.severity:
        entry["severity"] = choice("severity", observation.severity, SEVERITIES)
    entry["system"] = {
        "compound": {"status": "open", "source": choice("source", observation.source, SOURCES)},
        "retro": {
            "problem": observation.problem and problem_key(_storable("problem", observation.problem)),
            "evidence": [_storable("evidence", pointer)[:500] for pointer in observation.evidence[:20]],
            **_failure(observation),
        },
    }
    return entry


def _failure(observation: Observation) -> dict[str, str]:
    if not (observation.command or observation.error):
        return {}
    # Most notes have no failure, and these patterns take time to compile.
    from retro_ledger.failures.keeping import kept

    # A program's output may hold any bytes, and they should not cost the entry.
    command, error = (
        (text or "").encode(errors="replace").decode() for text in (observation.command, observation.error)
    )
    failure = kept(command, files.plain(error))
    return {"command": failure.command, "error": failure.error}


def _storable(field: str, text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(f"the {field} is not valid UTF-8 text") from None
    return redact(text)


def _record(workspace: Workspace, agent: str, entries: list[dict[str, Any]], timeout: float) -> None:
    if not entries:
        return
    commit, branch = git.head(workspace.root) if workspace.top else (None, None)
    for entry in entries:
        entry["system"]["compound"]["first_seen_at"] = stamp(workspace.now(), "milliseconds")
        entry["system"]["retro"] |= {
            "commit": commit,
            "branch": branch and branch.encode(errors="replace").decode(),
        }
    workspace.require_enabled()
    buffers.append(workspace.root, workspace.top, agent, entries, timeout)
