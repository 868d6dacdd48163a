"""A scan as the ledger's HTML page, for a team that has no ledger yet."""

from dataclasses import replace
from datetime import datetime

from retro_ledger.failures.stored import homeless
from retro_ledger.iterables import grouped
from retro_ledger.model import Entry, Failure, Retro
from retro_ledger.scan.problems import RecurringProblem
from retro_ledger.scan.scanning import Scan, Session
from retro_ledger.sessions.findings import Evidence
from retro_ledger.views.page import html


def render(scan: Scan, name: str, now: datetime) -> str:
    """Each session stands as a retro, with an entry for each problem that it met."""
    by_path = [(each, grouped(each.evidence, lambda place: place.path)) for each in scan.problems]
    retros = []
    for number, session in enumerate(scan.sessions):
        retro = _retro(session, f"session-{number}", now)
        paths = dict.fromkeys((session.path, *session.sub_agents))
        met = [
            (each, [place for path in paths for place in places.get(path, ())]) for each, places in by_path
        ]
        entries = tuple(_entry(retro, problem, places) for problem, places in met if places)
        retros.append(replace(retro, entries=entries))
    return html.render_sessions(retros, name, now)


def _retro(session: Session, retro_id: str, now: datetime) -> Retro:
    started_at = session.started_at or now
    return Retro(
        id=retro_id,
        path=homeless(session.path),
        agent=session.agent,
        plan_id=None,
        started_at=started_at,
        day=started_at.date(),
        entries=(),
    )


def _entry(retro: Retro, problem: RecurringProblem, places: list[Evidence]) -> Entry:
    return Entry(
        ref=f"{retro.id}:{problem.key}",
        retro_id=retro.id,
        id=problem.key,
        path=retro.path,
        agent=retro.agent,
        kind="difficulty",
        description=problem.title,
        first_seen_at=retro.started_at,
        workaround=problem.remedy,
        problem=problem.key,
        evidence=tuple(homeless(f"{place}: {place.excerpt}") for place in places),
        failure=Failure(places[0].excerpt, problem.example.partition(" → ")[2]) if problem.example else None,
        finding=problem.key,
        session=retro.id,
    )
