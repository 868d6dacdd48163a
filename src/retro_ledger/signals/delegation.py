"""Work handed to sub-agents, and whether each ran on the model that its seat calls for."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from retro_ledger import known
from retro_ledger.agents.run import Call, Run
from retro_ledger.iterables import grouped
from retro_ledger.redact import quote, redact
from retro_ledger.sessions.findings import Evidence, Finding
from retro_ledger.signals import finding_at

_KNOWN = known.load("orchestration")


@dataclass(frozen=True, slots=True, kw_only=True)
class Delegation:
    """One call to a sub-agent. `aligned` is None when it is recorded but not scored.

    Calls of one role that were sent together share a `round`. Run notes give no round or result.
    """

    role: str
    model: str | None
    expected: str | None
    aligned: bool | None
    round: int | None = None
    task: str | None = None
    result: str | None = None


class SubAgentCall(NamedTuple):
    """A call to a sub-agent, with that agent's run where its file was read."""

    call: Call
    child: Run | None
    delegation: Delegation

    @property
    def is_unread(self) -> bool:
        """Whether a sub-agent ran of which there is no transcript."""
        return not self.child and self.call.outcome != "failed"


def scored(
    seat: str, model: str, settings: Mapping[str, str], *, also: str = ""
) -> tuple[str | None, bool | None]:
    """The model expected for a seat, and whether this one is it."""
    expected = {name.lower(): value for name, value in {**_KNOWN["expected_models"], **settings}.items()}
    wanted = expected.get(re.sub(r"-a\d+$", "", seat.lower())) or expected.get(also)
    return wanted, wanted.lower() in model.lower() if wanted and model else None


def role_of(seat: str, task: str = "") -> tuple[str, str]:
    """A sub-agent's role, and the seat to score it as. A task names the role only for an agent of no type."""
    seat = redact(seat[:500]).lower().rpartition(":")[2]
    words = " ".join(task.lower().split()[:2]) if seat in _KNOWN["general_agents"] else seat
    # A fix round is often given to the implementer.
    if "implement" in seat and task.lower().startswith("fix"):
        words = "fix"
    roles = _KNOWN["roles"].items()
    found = [(at.start(), role, it["seat"]) for role, it in roles if (at := re.search(it["words"], words))]
    return min(found)[1:] if found else (quote(seat, 40) or "sub-agent", "")


def handoffs(run: Run, settings: Mapping[str, str]) -> list[SubAgentCall]:
    children = {child.id: child for child in run.children}
    batches: dict[str, dict[int, int]] = {}
    found = []
    for call in run.calls:
        if not call.handoff or call.outcome in ("refused", "blocked"):
            continue
        child = children.get(call.handoff.child)
        seat = call.handoff.seat or (child.seat if child else "")
        role, usual_seat = role_of(seat, call.text)
        model = _usual_model(child) if child and child.requests else call.handoff.model
        expected, aligned = scored(seat, model, settings, also=usual_seat)
        rounds = batches.setdefault(role, {})
        reply = re.sub(r"[*`]|(?m:^[#-]+)", "", redact(call.output)).strip().partition("\n")[0] or "done"
        results = {"ok": reply, "pending": "no result", "failed": f"failed: {reply}"}
        delegation = Delegation(
            role=role,
            model=quote(model, 60) or None,
            expected=expected,
            aligned=aligned,
            round=rounds.setdefault(call.batch, len(rounds) + 1),
            task=quote(call.text, 60),
            result=quote(results.get(call.outcome, call.outcome), 60),
        )
        found.append(SubAgentCall(call, child, delegation))
    return found


def _usual_model(run: Run) -> str:
    """The model of most requests, since an advisor on another model may have had the last."""
    return Counter(request.model for request in run.requests).most_common(1)[0][0]


def misaligned(
    run: Run, places: list[tuple[Delegation, Evidence]], settings: Mapping[str, str]
) -> Iterator[Finding]:
    """A finding for each role that ran on another model than expected.

    In a transcript it is weak unless the team has said which models it expects.
    """
    wrong = (pair for pair in places if pair[0].aligned is False)
    weak = run.items is None and not settings
    for (role, model), pairs in grouped(wrong, lambda pair: (pair[0].role, pair[0].model)).items():
        at, expected = [place for _, place in pairs], pairs[0][0].expected
        yield finding_at("model-mismatch", at, weak=weak, role=role, model=model, expected=expected)
