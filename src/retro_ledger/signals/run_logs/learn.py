"""Write what a finished run teaches, once."""

from pathlib import Path

from retro_ledger.agents.readers import run_folder
from retro_ledger.agents.run import Log, Run
from retro_ledger.matching import likeness
from retro_ledger.signals.run_logs import tasks
from retro_ledger.store import learnings
from retro_ledger.system import files
from retro_ledger.times import stamp
from retro_ledger.workspace import Workspace

_MOST = 5


def learn(workspace: Workspace, run: Run, log: Log) -> tuple[list[str], list[str]]:
    """The lessons that were written, and a warning where the run was passed over for a reason."""
    path = Path(run.path)
    folder = learnings.folder_for(workspace.root, path)
    reason = _reason_not_to(folder, log)
    if reason:
        return [], [f"{path}: nothing learnt, because {reason}"]
    if not tasks.has_work(log):
        return [], []
    workspace.require_enabled()
    with files.locked(files.inside(folder, ".retro")):
        if _learnt(run_folder.read(path).log or log):
            return [], []
        known = learnings.read(folder)
        # A run that was cut off after its learnings were written still lacks only its event.
        written = [each.lesson for each in known if each.evidence_run_id == run.id]
        now = stamp(workspace.now())
        if not written:
            drafts = [draft for draft in tasks.learnings(run, log) if _is_new(draft, known)][:_MOST]
            common = {"kind": "learning", "ts": now, "evidence_run_id": run.id}
            records = [{**common, "scope": draft.scope, "lesson": draft.lesson} for draft in drafts]
            learnings.append(folder, learnings.NAME, records)
            written = [draft.lesson for draft in drafts]
        learnings.append(path, "events.jsonl", [_event(run, log, now, len(written))])
    return written, []


def _reason_not_to(folder: Path, log: Log) -> str | None:
    if not learnings.enabled(folder):
        return f"retro.enabled is false in {folder / 'config.json'}"
    if log.status not in ("succeeded", "failed", "aborted"):
        return "the run has not ended"
    if log.status == "succeeded" and not any(event.kind == "run_complete" for event in log.events):
        return "the run has no run_complete event yet"
    return "that was done before" if _learnt(log) else None


def _learnt(log: Log) -> bool:
    return any(event.kind == "retro_complete" for event in log.events)


def _is_new(draft: tasks.Learning, known: list[learnings.Stored]) -> bool:
    return not any(
        draft.lesson == each.lesson or (draft.cause and likeness.coverage(draft.cause, each.lesson) >= 0.7)
        for each in known
    )


def _event(run: Run, log: Log, now: str, written: int) -> dict[str, object]:
    report = tasks.report(log)
    return {
        "kind": "retro_complete",
        "ts": now,
        "run_id": run.id,
        "agent": "swe-lead",
        "metrics": {
            "tasks_total": report.total,
            "tasks_done": report.done,
            "replans": report.replans,
            "mech_fails": report.mechanical_failures,
        },
        "lessons_written": written,
    }
