"""Note something in an agent's buffer. This runs inside an agent's turn, so it imports little."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from retro_ledger.agents import catalog
from retro_ledger.errors import InputError
from retro_ledger.model import KINDS, LENGTHS, SEVERITIES, SOURCES, Observation, choice, problem_key, word
from retro_ledger.redact import scrub
from retro_ledger.store import layout
from retro_ledger.store.unsaved import buffers
from retro_ledger.system import files, git
from retro_ledger.times import stamp
from retro_ledger.workspace import Workspace


def observe(workspace: Workspace, observations: Sequence[Observation], agent: str | None) -> list[str]:
    """Add all of the observations to the agent's buffer, or none. Gives what the caller should be told."""
    workspace.require_enabled()
    entries = []
    for number, observation in enumerate(observations, 1):
        try:
            entries.append(as_fields(observation, workspace.now()))
        except InputError as error:
            raise type(error)(f"entry {number}: {error}" if observations[1:] else str(error)) from None
    if not entries:
        return []
    agent = catalog.calling(agent) or catalog.UNKNOWN
    warnings = []
    commit = branch = None
    if workspace.top:
        try:
            commit, branch = git.head_from_files(workspace.top) or git.head(workspace.root)
        except git.UnusableError as error:
            warnings.append(f"the note is kept without its commit, because {error}")
    elif not _is_set_up(workspace.root):
        warnings.append(
            f"{workspace.start} is in no repository, so the note waits in {workspace.root / layout.BUFFERS}, "
            "where no project will find it; for a project, use `retro -C PROJECT observe`"
        )
    for entry in entries:
        add_origin(entry, commit=commit, branch=branch, session=catalog.session(agent))
    workspace.require_enabled()
    buffers.append(workspace.root, workspace.top, agent, entries, 30)
    return warnings


def _is_set_up(root: Path) -> bool:
    """Whether the folder has more of a ledger than the buffers that an earlier note made."""
    own = {path.name for path in (root / layout.HARNESS).glob("*")}
    return layout.holds_ledger(root) and own != {Path(layout.BUFFERS).name}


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
    as_fields(observation, datetime.min.replace(tzinfo=UTC))
    return observation


def as_fields(observation: Observation, time: datetime, *, clip: bool = False) -> dict[str, Any]:
    """The entry's fields, checked and scrubbed. With `clip`, text is cut to fit and never refused."""
    kind = "gift" if word(observation.kind) == "win" else choice("kind", observation.kind, KINDS)
    entry: dict[str, Any] = {"kind": kind}
    for field, (shortest, longest) in LENGTHS.items():
        typed = getattr(observation, field) or ""
        text = _storable(field, typed, clip=clip)
        # A mask may be longer or shorter than the secret, and neither should cost the entry.
        if not clip and (len(typed) < shortest or min(len(typed), len(text)) > longest):
            wanted = f"{shortest} to {longest:,}" if shortest else f"at most {longest:,}"
            raise InputError(f"the {field} must be {wanted} characters long; this one has {len(typed):,}")
        entry[field] = text[:longest] if clip else text
    if observation.severity:
        entry["severity"] = choice("severity", observation.severity, SEVERITIES)
    entry["system"] = {
        "compound": {
            "status": "open",
            "source": choice("source", observation.source, SOURCES),
            "first_seen_at": stamp(time, "milliseconds"),
        },
        "retro": {
            "problem": observation.problem and problem_key(_storable("problem", observation.problem)),
            "evidence": [
                _storable("evidence", place, clip=clip)[:500] for place in observation.evidence[:20]
            ],
            **_failure(observation),
        },
    }
    return entry


def add_origin(entry: dict[str, Any], **origin: str | None) -> None:
    """Add what is known of where it happened, such as the commit and the session, to an entry's fields."""
    entry["system"]["retro"] |= {key: _as_utf8(value) for key, value in origin.items() if value}


def _as_utf8(text: str) -> str:
    return text.encode(errors="replace").decode()


def _failure(observation: Observation) -> dict[str, str]:
    if not (observation.command or observation.error):
        return {}
    # Most notes have no failure, and these patterns take time to compile.
    from retro_ledger.failures.stored import kept

    # A program's output may hold any bytes, and they should not cost the entry.
    failure = kept(_as_utf8(observation.command or ""), files.plain(_as_utf8(observation.error or "")))
    return {"command": failure.command, "error": failure.error}


def _storable(field: str, text: str, *, clip: bool = False) -> str:
    try:
        return scrub(text.encode(errors="replace" if clip else "strict").decode())
    except UnicodeEncodeError:
        raise InputError(f"the {field} is not valid UTF-8 text") from None
