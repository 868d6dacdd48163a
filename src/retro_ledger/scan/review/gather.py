"""Gather what a model needs to judge a scan."""

from collections.abc import Sequence
from contextlib import suppress

from retro_ledger import schema
from retro_ledger.agents import skills
from retro_ledger.errors import FormatError
from retro_ledger.matching.likeness import coverage
from retro_ledger.problems import problems, reading
from retro_ledger.redact import quote
from retro_ledger.scan.problems import Candidate
from retro_ledger.scan.problems import ranked as ranked_problems
from retro_ledger.scan.review.packet import Material, Packet, of_problems, of_sessions
from retro_ledger.sessions.findings import MOST_FINDINGS, Finding, ranked
from retro_ledger.signals.spotlight import RELATED
from retro_ledger.signals.survey import Surveyed
from retro_ledger.system import files
from retro_ledger.workspace import Workspace

#: About two screens of problems, which leaves a model some to merge and reject.
_MOST_PROBLEMS = 25


def build(
    workspace: Workspace, surveyed: Sequence[Surveyed], candidates: Sequence[Candidate], focus: str | None
) -> Packet:
    """Where sessions share problems the packet is about those, and otherwise about the sessions."""
    tokens = workspace.settings.scan.packet_tokens
    recurring = listed_problems(candidates)
    if recurring:
        return of_problems(recurring, focus, _schema("problems"), tokens)
    findings = listed_findings(surveyed)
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
    return of_sessions(material, _schema("findings"), tokens)


def listed_findings(surveyed: Sequence[Surveyed]) -> list[Finding]:
    """The findings that a packet may number, in its order."""
    strong = (finding for each in surveyed for finding in each.findings if not finding.weak)
    return ranked(strong)[: 2 * MOST_FINDINGS]


def listed_problems(candidates: Sequence[Candidate]) -> list[Candidate]:
    """The problems that a packet may number, in its order."""
    recurring = {id(each.problem): each for each in candidates if each.recurs}
    in_order = ranked_problems(each.problem for each in recurring.values())
    return [recurring[id(problem)] for problem in in_order[:_MOST_PROBLEMS]]


def _schema(wanted: str) -> dict[str, object]:
    """The part of the answer's schema that one kind of packet asks for."""
    fields = schema.load("judge")["properties"]
    asked = {name: fields[name] for name in (wanted, "false_alarms")}
    return {"type": "object", "required": [wanted], "properties": asked}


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
