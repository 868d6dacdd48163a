"""A scan of the installed skills' CI, in place of sessions."""

from retro_ledger.agents import names
from retro_ledger.capture.findings import NewFinding, keep_findings
from retro_ledger.metrics.forge import evals
from retro_ledger.model import Observation
from retro_ledger.scan.scanning import Scan
from retro_ledger.sessions.findings import Finding
from retro_ledger.text import digest
from retro_ledger.workspace import Workspace


def scan_evals(workspace: Workspace, *, keep: bool) -> Scan:
    workspace.require_enabled()
    findings, warnings = evals.failing(workspace.root)
    kept = keep_findings(workspace, [_new(workspace, finding) for finding in findings]) if keep else None
    return Scan(sessions=(), cross_session=tuple(findings), kept=kept, warnings=tuple(warnings))


def _new(workspace: Workspace, finding: Finding) -> NewFinding:
    """One entry for each streak of failed runs, which its oldest run names."""
    observation = Observation(
        description=finding.description,
        target=finding.signal,
        problem=finding.key,
        evidence=tuple(map(str, finding.evidence)),
    )
    return NewFinding(
        fingerprint=digest(f"{finding.key} {finding.anchor}")[:16],
        observation=observation,
        agent=names.calling() or names.UNKNOWN,
        time=workspace.now(),
    )
