"""Gather what a model needs to judge a run."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from retro_ledger import schema
from retro_ledger.errors import FormatError
from retro_ledger.fixes.routing import skills
from retro_ledger.grouping.likeness import coverage
from retro_ledger.problems import problems, reading
from retro_ledger.redact import quote
from retro_ledger.scan.findings import MOST_FINDINGS, Sighting, ranked
from retro_ledger.scan.judge.packet import Material, compose
from retro_ledger.scan.spotlight import RELATED
from retro_ledger.scan.survey import Surveyed, choose, survey
from retro_ledger.system import files
from retro_ledger.workspace import Workspace


def packet(
    workspace: Workspace, paths: Sequence[Path] = (), *, last: bool = False, focus: str | None = None
) -> str:
    """One redacted document within `scan.packet_tokens`. Nothing is sent or written."""
    workspace.require_enabled()
    surveyed, _ = survey(workspace, choose(workspace, paths, last=last, focus=focus), focus=focus)
    return build(workspace, surveyed, focus)


def build(workspace: Workspace, surveyed: Sequence[Surveyed], focus: str | None) -> str:
    findings = [each.finding for each in listed(surveyed)]
    traces = [trace for each in surveyed for trace in each.traces]
    said = [focus or "", *(finding.description for finding in findings)]
    said += [prompt.text for trace in traces for prompt in trace.prompts[:20]]

    def relevance(skill: skills.Skill) -> float:
        return max(coverage(f"{skill.name} {skill.description}", text) for text in said[:60])

    material = Material(
        focus=focus,
        findings=findings,
        problems=_problems(workspace)[:10],
        skills=[
            _skill(each) for each in sorted(skills.discover(workspace.root), key=relevance, reverse=True)
        ],
        traces=traces,
    )
    return compose(material, answer_schema(), workspace.settings.scan.packet_tokens)


def listed(surveyed: Sequence[Surveyed]) -> list[Sighting]:
    """The findings that a packet numbers, in its order."""
    strong = (sighting for each in surveyed for sighting in each.sightings if not sighting.finding.weak)
    return ranked(strong)[: 2 * MOST_FINDINGS]


def answer_schema() -> dict[str, object]:
    return {
        key: value for key, value in schema.load("judge").items() if key not in ("$schema", "$id", "title")
    }


def related(workspace: Workspace, focus: str) -> list[str]:
    """The open problems and installed skills that speak of the same thing."""
    found = []
    named = [f"skill {each.name}: {each.description}" for each in skills.discover(workspace.root)]
    for lines in (_problems(workspace), named):
        close = [line for line in lines if coverage(focus, line) >= RELATED]
        found += [quote(line, 160) for line in sorted(close, key=lambda line: -coverage(focus, line))[:3]]
    return found


def _problems(workspace: Workspace) -> list[str]:
    found = problems.find(workspace, reading.read(workspace))
    return [f"{each.id} ({each.state}, {each.count}x): {quote(each.title, 160)}" for each in found]


def _skill(skill: skills.Skill) -> str:
    evals = []
    for path in skill.evals[:3]:
        with suppress(FormatError):
            evals.append(f"{path.name}: {quote(files.read_text(path)[:4000], 200)}")
    return f"{skill.name}: {quote(skill.description, 200)} Evals: {'; '.join(evals) or 'none'}"
