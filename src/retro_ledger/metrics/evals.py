"""Evals that fail in the CI of an installed skill: trouble that is known before a session meets it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from urllib.parse import urlencode

import msgspec

from retro_ledger.agents import skills
from retro_ledger.metrics import gh
from retro_ledger.redact import quote
from retro_ledger.sessions.findings import Evidence, Finding
from retro_ledger.signals import finding_at
from retro_ledger.system.repository import Repository
from retro_ledger.text import counted

_EVAL = r"(?i)(?<![a-z])eval(?:s|uations?|uate)?(?![a-z])"
_FAILED = ("failure", "timed_out")


class _Workflow(msgspec.Struct):
    id: int
    name: str
    path: str
    state: str


class _WorkflowRun(msgspec.Struct):
    id: int
    html_url: str
    event: str
    conclusion: str | None


class _Step(msgspec.Struct):
    name: str
    conclusion: str | None


class _Job(_Step):
    steps: list[_Step] = []


def failing(root: Path) -> tuple[list[Finding], list[str]]:
    """A finding for each workflow whose evals failed when it last ran on the default branch, and warnings."""
    with_evals = [skill for skill in skills.discover(root) if skill.evals]
    if not with_evals:
        return [], ["no installed skill has an evals folder"]
    findings: list[Finding] = []
    warnings: list[str] = []
    by_repository: dict[gh.Repository, list[skills.Skill]] = {}
    # A plugin names its own source, and gh would hand a token to whatever host that is.
    trusted = ("github.com", gh.default_host())
    for skill in with_evals:
        url = skills.repository(skill) if skill.plugin else Repository(skill.path).remote_url()
        repository = gh.repository_at(url or "")
        if repository and repository.host in trusted:
            by_repository.setdefault(repository, []).append(skill)
        else:
            warnings.append(
                f"the evals of {quote(skill.name)} are not read: its source is not on github.com or GH_HOST"
            )
    for repository, installed in by_repository.items():
        try:
            findings += _in_repository(gh.Api(root, repository.host), repository.name, installed)
        except gh.RefusedError as error:
            warnings.append(f"the evals in {repository.name} are not read: {error}")
    return findings, warnings


def _in_repository(api: gh.Api, name: str, installed: Sequence[skills.Skill]) -> Iterator[Finding]:
    actions = f"repos/{name}/actions"
    wanted = urlencode({"branch": api.get(f"repos/{name}").get("default_branch"), "status": "completed"})
    for workflow in api.listed(f"{actions}/workflows", "workflows", _Workflow):
        if workflow.state != "active":
            continue
        listed = api.get(f"{actions}/workflows/{workflow.id}/runs?{wanted}").get("workflow_runs")
        # A fork's pull request may come from a branch of the same name, and a cancelled run says nothing.
        verdicts = [
            run
            for run in gh.typed(listed, list[_WorkflowRun])
            if not run.event.startswith("pull_request") and run.conclusion in ("success", *_FAILED)
        ]
        failures = list(takewhile(lambda run: run.conclusion in _FAILED, verdicts))
        if not failures:
            continue
        jobs = list(api.listed(f"{actions}/runs/{failures[0].id}/jobs", "jobs", _Job))
        failed = "; ".join(_failed_evals(workflow, jobs))
        if not failed:
            continue
        named = [it for it in installed if re.search(rf"(?<![\w-]){re.escape(it.name)}(?![\w-])", failed)]
        found = finding_at(
            "eval-failed",
            [Evidence(run.html_url, None, quote(workflow.name)) for run in failures],
            cost=10,
            skills=quote(", ".join(skill.name for skill in named or installed), 80),
            streak=counted(len(failures), "run") if failures[1:] else "run",
            repository=name,
            workflow=workflow.path.rpartition("/")[2],
            jobs=quote(failed, 160),
        )
        yield replace(found, anchor=failures[-1].html_url)


def _failed_evals(workflow: _Workflow, jobs: Sequence[_Job]) -> list[str]:
    """Each failed job, with its failed step, where one of them or the workflow is named for evals."""
    is_for_evals = re.search(_EVAL, f"{workflow.name} {workflow.path}")
    places = [
        " / ".join([job.name, *[step.name for step in job.steps if step.conclusion in _FAILED][:1]])
        for job in jobs
        if job.conclusion in _FAILED
    ]
    return [place for place in places if is_for_evals or re.search(_EVAL, place)]
