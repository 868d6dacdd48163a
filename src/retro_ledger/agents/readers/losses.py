"""Notice when a reader has understood only a part of a file, as after a vendor changes its format."""

from collections.abc import Mapping, Sequence

from retro_ledger.agents.catalog import transcripts_of
from retro_ledger.agents.run import Call, Prompt, Reply, Request, Run
from retro_ledger.text import counted, one_line

#: A loss matters from this share of a file's lines.
_MUCH = 0.1
#: A field that matters, such as a call's error flag, may be in no more than this share of them.
_RARE = 0.02
#: A session that is still running, or was cut off, leaves a call or two open.
_SEVERAL = 3
#: An agent writes a few lines of its own before a word is said.
_OPENING_LINES = 20


def losses(run: Run, dropped_fields: Mapping[str, int], *, instructed: bool) -> list[str]:
    """What is missing from the run. `instructed` says that something set the agent to work."""
    found = []
    bad = [line for line in run.bad_lines if line != run.lines]
    if bad and len(bad) >= _MUCH * run.lines:
        found.append(f"could not read {len(run.bad_lines):,} of {counted(run.lines, 'line')}")
    # A document is one record, so how often a field was dropped in it is not known.
    least = _least_drops(run.lines) if run.numbered else 0
    fields = sorted(one_line(name, 60) for name, count in dropped_fields.items() if count >= least)
    if fields:
        found.append(f"ignored fields of an unexpected shape ({', '.join(fields[:5])})")
    if run.complete:
        found += _missing_steps(run, instructed)
    return found


def _least_drops(lines: int) -> float:
    """How often a field must be dropped for that to be a new format, and not an odd record."""
    return min(_MUCH * lines, max(_SEVERAL, _RARE * lines))


def settle_counts(requests: Sequence[Request]) -> list[str]:
    """Take a token count that a few records of usage leave out as zero. One that most lack is a loss."""
    # A request with no figure even for the cache never had a record of usage.
    recorded = [request for request in requests if request.tokens[2] is not None]
    partial = [request for request in recorded if None in request.tokens]
    lacking, among = sum(it.count for it in partial), sum(it.count for it in recorded)
    if _is_most(lacking, among):
        return [f"found no input or output token count for {lacking:,} of {counted(among, 'request')}"]
    for request in partial:
        fresh, output, read, written = request.tokens
        request.tokens = (fresh or 0, output or 0, read, written)
    return []


def _is_most(part: int, whole: int) -> bool:
    return part >= _SEVERAL and 2 * part > whole


def _missing_steps(run: Run, instructed: bool) -> list[str]:
    calls = [step for step in run.steps if isinstance(step, Call)]
    if not calls:
        prompts = sum(isinstance(step, Prompt) for step in run.steps)
        answered = run.requests or any(isinstance(step, Reply) for step in run.steps)
        if not answered and prompts >= _SEVERAL:
            return [f"found {counted(prompts, 'prompt')} but no answers"]
        if not answered and not run.steps and run.lines > _OPENING_LINES:
            return [f"found no conversation in {counted(run.lines, 'line')}"]
        return []
    found = []
    if not instructed and run.parent is None:
        found.append(f"found {counted(len(calls), 'tool call')} but no prompts")
    shell = [call for call in calls if call.kind == "shell"]
    awaited = calls if transcripts_of(run.agent).has_results else []
    for lacking, among, what in (
        (sum(not call.result_line for call in awaited), calls, "result"),
        (sum(call.tool in ("", "tool") for call in calls), calls, "tool name"),
        (sum(not call.text for call in shell), shell, "command"),
    ):
        if _is_most(lacking, len(among)):
            found.append(f"found no {what} for {lacking:,} of {counted(len(among), 'call')}")
    return found
