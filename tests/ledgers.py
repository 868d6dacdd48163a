"""Retros and buffers as other people's tools and hands write them."""

import re

import yaml

BUFFER = "docs/harness/_buffers/codex.session-buffer.md"
FOLDER = "docs/harness/agents/codex/2026-08-20"
PYTHON = (
    "The `python` command is not on the PATH, so the seed script failed.",
    "Seed script failed: python is not on the PATH, only python3.",
    "python was not found on the PATH when running the seed script.",
    "Could not run the seed script because the PATH has no python command.",
)
PORT = "A crashed dev server keeps port 3000, so the restart fails."


def retro(*entries, name="aaaa1111", **header):
    """A retro's text. An entry is a description, or a dict of fields."""
    listed = [{"description": entry} if isinstance(entry, str) else entry for entry in entries]
    document = {
        "schema_version": "1.0",
        "retro_id": f"2026-08-20T10:00:00Z-codex-{name}",
        "agent": "codex",
        "started_at": "2026-08-20T10:00:00Z",
        "entries": [{"id": f"DL-{n:03}", "kind": "difficulty", **it} for n, it in enumerate(listed, 1)],
    }
    return f"---\n{yaml.safe_dump(document | header, sort_keys=False, allow_unicode=True)}---\n\nNotes.\n"


def put(project, *entries, name="aaaa1111", folder=FOLDER, **header):
    project.write(f"{folder}/{name}.retro.md", retro(*entries, name=name, **header))
    return f"{folder}/{name}.retro.md"


def lifecycle(**fields):
    return {"system": {"compound": fields}}


def front(text):
    """Front matter as an ordinary YAML library reads it."""
    return yaml.safe_load(re.split(r"(?m)^---\r?$", text.removeprefix("\ufeff"))[1])


def saved(project):
    """The entries of every retro, as an ordinary YAML library reads them."""
    paths = sorted(project.root.glob("docs/harness/agents/**/*.retro.md"))
    return [entry for path in paths for entry in front(path.read_bytes().decode())["entries"]]


def session(project, *texts, **fields):
    """Observe and drain with the real clock, which git's own times are compared with. Gives the refs."""
    from retro_ledger import Ledger, Observation

    ledger = Ledger(project.root)
    ledger.observe(*(Observation(description=text, **fields) for text in texts), agent="codex")
    return [entry.ref for entry in ledger.drain().retros[0].entries]
