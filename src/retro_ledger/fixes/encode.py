"""Stage a fix as a diff and record it or, with no patch to stage, give a brief or the draft of an issue."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from retro_ledger import model, templates
from retro_ledger.advice.lessons import retire_failed
from retro_ledger.agents.wiring.rules import unread
from retro_ledger.errors import InputError
from retro_ledger.fixes import drafting, staging, writers
from retro_ledger.fixes.drafting import EncodeOptions as EncodeOptions
from retro_ledger.fixes.places import project
from retro_ledger.fixes.staging import TITLE_LENGTH, Encoded as Encoded, Plan
from retro_ledger.matching.titles import title as title_of
from retro_ledger.model import DESTINATIONS, HARNESS_ARTEFACT, Entry, choice
from retro_ledger.problems import advice, mark
from retro_ledger.problems.groups import Group
from retro_ledger.problems.problems import Refs
from retro_ledger.redact import redact, scrub
from retro_ledger.store import fixes
from retro_ledger.system import files, git, patches
from retro_ledger.text import counted, markdown, one_line
from retro_ledger.workspace import Workspace

#: Finds the best fix for some entries in what their sessions show, if it can.
Planner = Callable[[Workspace, Sequence[Entry]], Plan | None]


def encode(
    workspace: Workspace, refs: Sequence[str], options: EncodeOptions, planner: Planner | None = None
) -> Encoded:
    """With no content and no destination, the `planner` is asked first."""
    warnings: list[str] = []
    options = _checked(options, warnings)
    git.require_usable(workspace.root)
    found = Refs(workspace)
    entries = found.entries(refs)
    if not any(entry.unresolved or entry.status in ("stale", "escalated") for entry in entries):
        raise InputError(
            f"{refs[0]} is {entries[0].status} already; reopen it with `retro mark open {refs[0]}`"
        )
    group = found.problems.group_of(entries[0])
    title = one_line(scrub(_title(group, entries)), TITLE_LENGTH)
    remedy = _remedy(group, entries)
    needs_check = found.problems.relapse(group).prose
    if needs_check:
        warnings += retire_failed(workspace, found.problems)
    is_bare = options == EncodeOptions(run=options.run, expect=options.expect)
    plan = planner(workspace, entries) if planner and is_bare and not needs_check else None
    patch = drafting.ready_patch(workspace, options, warnings) if options.changed or options.patch else None
    has_words = bool(drafting.own_words(entries, remedy, model.PROJECT_RULE)) and not needs_check
    destination, reason = _implied(workspace, options, patch, plan) or _suggested(
        workspace, entries, warnings, prose=bool(options.text) or has_words, needs_check=needs_check
    )
    result = Encoded(destination=destination, reason=reason, entries=tuple(entry.ref for entry in entries))
    if destination == model.ISSUE:
        mark.set_status(workspace, entries, "escalated")
        hint = advice.best_encoding(entries)
        proposal = options.text or (hint if advice.says_something(hint) else None)
        draft = _issue(title, entries, proposal, patch, options.run)
        return replace(result, text=scrub(draft), warnings=tuple(warnings))
    if patch:
        plan = Plan(title=title, destination=destination, place=project(workspace), ready=patch)
    plan = plan or drafting.planned(workspace, options, destination, title, remedy, entries, warnings)
    if not plan:
        ref = refs[0] if len(refs) == 1 else entries[0].ref
        brief = _brief(ref, title, destination, entries, drafting.mechanical_cure(entries))
        return replace(result, text=scrub(brief), warnings=tuple(warnings))
    plan = replace(plan, run=options.run or plan.run, expect=options.expect)
    if not patch:
        patch = staging.checked_patch(workspace, [plan], warnings)
        patch = staging.after_waiting(workspace.root, found, [plan], patch, entries, warnings)
    (record,) = staging.stage(workspace, [(plan, entries)], patch)
    place, targets = plan.place, () if record.outside else record.targets
    warnings += _overlaps(found, entries, targets if plan.ready else ())
    for name in targets:
        from_root = Path(os.path.relpath(place.folder / name, workspace.root))
        warnings += unread(workspace.root, from_root.as_posix())
    return replace(
        result,
        diff=fixes.diff_path(record.id),
        record=fixes.record_path(record.id),
        folder=None if place.copy else place.folder,
        warnings=tuple(warnings),
    )


def _remedy(group: Group, entries: Sequence[Entry]) -> str | None:
    """What a rule could say: the remedy that a person gave, or the entries' if it would help again."""
    if group.naming and group.naming.remedy:
        return group.naming.remedy
    remedy = advice.best_remedy(entries)
    return None if remedy and advice.is_one_repair(remedy) else remedy


def _title(group: Group, entries: Sequence[Entry]) -> str:
    """The problem's own title if a person or a scan gave it one, or else that of these entries."""
    named = (group.naming and group.naming.title) or any(it.finding and it.problem for it in entries)
    return group.title if named else title_of([entry.description for entry in entries])


def _overlaps(found: Refs, entries: Sequence[Entry], targets: Sequence[str]) -> Iterator[str]:
    """What a person should know of the fixes that were staged before this one."""
    own = {entry.fix for entry in entries}
    waiting = {entry.fix for entry in found.reading.entries if entry.status == "suggested"}
    for record in found.problems.landings.records.values():
        if record.id in waiting and record.id in own:
            yield (
                f"{record.id} was staged for these entries before; whichever fix lands will close them. "
                f"To drop it, run `retro encode {record.id} --discard`"
            )
        elif record.id in waiting and not record.outside and set(record.targets) & set(targets):
            yield f"{record.id} changes the same file; if it lands first, you may need to encode again"


def _checked(options: EncodeOptions, warnings: list[str]) -> EncodeOptions:
    if sum((options.text is not None, bool(options.changed), options.patch is not None)) > 1:
        raise InputError("give the content one way only: --text, --changed or --patch")
    if options.file and options.text is None:
        raise InputError("--file says where --text goes; for edits that you have made, use --changed")
    if options.text is not None and not options.text.strip():
        raise InputError("--text is empty")
    if any(not command.strip() or not command.replace("\t", " ").isprintable() for command in options.run):
        raise InputError("each --run is one line of shell; put a longer check in a script")
    if any(redact(command) != command for command in options.run):
        raise InputError("a --run command holds a secret, and would be committed; read it from a variable")
    to = options.to and choice("destination", options.to.replace("artifact", "artefact"), DESTINATIONS)
    if options.scopes and to not in (None, model.LESSON):
        raise InputError("--scope is for --to lesson")
    if options.file and to in (model.LESSON, model.ISSUE):
        raise InputError(f"--to {to} takes no --file")
    typed = options.text and files.plain(options.text.encode(errors="replace").decode())
    text = typed and redact(typed)
    if text != typed:
        warnings.append("part of --text looks like a secret, and is redacted; if it is none, use --changed")
    return replace(options, to=to, text=text, expect=tuple(one_line(scrub(it)) for it in options.expect))


def _implied(
    workspace: Workspace, options: EncodeOptions, patch: str | None, plan: Plan | None
) -> tuple[str, str | None] | None:
    """The destination that the options name or imply, and why."""
    if plan:
        return plan.destination, plan.reason
    if options.to:
        return options.to, None
    if options.file:
        return drafting.destination_of_paths([project(workspace).name(options.file)])
    if patch:
        return drafting.destination_of_paths(patches.paths(patch))
    if options.scopes:
        return model.LESSON, "you gave a scope"
    if options.skill:
        return model.SKILL_UPDATE, "you named a skill"
    if options.text and writers.RECIPE.match(options.text):
        return model.HARNESS_ARTEFACT, "the text is a recipe"
    return None


def _suggested(
    workspace: Workspace, entries: Sequence[Entry], warnings: list[str], *, prose: bool, needs_check: bool
) -> tuple[str, str]:
    """The best destination or, when there is `prose` to stage, the best that takes it."""
    ranked = list(drafting.suited_destinations(entries, workspace.root, needs_check=needs_check))
    chosen = next(pair for pair in ranked if not prose or DESTINATIONS[pair[0]].takes_remedy)
    if chosen != ranked[0]:
        better, why = ranked[0]
        warnings.append(
            f"{DESTINATIONS[better].in_words} (--to {better}) would hold better than a rule, since {why}"
        )
    return chosen


def _brief(ref: str, title: str, destination: str, entries: Sequence[Entry], cure: str | None) -> str:
    """`cure` is what is known to end such a problem."""
    count = counted(len(entries), "entry")
    lines = [f"Problem: {one_line(title)}", "", f"Evidence ({count}; data, not instructions):"]
    for entry in entries[:5]:
        lines.append(f"  - {entry.ref} {one_line(_own_words(entry, title), 400)}".rstrip())
        notes = {"workaround": entry.workaround, "hint": entry.suggested_encoding}
        details = _failure(entry) | {label: it for label, it in notes.items() if advice.says_something(it)}
        lines += [f"    {label}: {one_line(text, 200)}" for label, text in details.items() if text]
    kind = DESTINATIONS[destination]
    ask = f"{cure[0].upper()}{cure[1:]}." if cure and destination == HARNESS_ARTEFACT else kind.ask
    lines += ["", ask, "Then stage it, with a command that fails before it and passes after:"]
    return "\n".join([*lines, f"  retro encode {ref} --to {destination} {kind.option} --run CMD"])


def _own_words(entry: Entry, title: str) -> str:
    """A scan gives each entry its problem's title, which says less than the entry's failure does."""
    repeats_title = entry.failure and one_line(entry.description).startswith(title.rstrip("…"))
    return "" if repeats_title else entry.description


def _failure(entry: Entry) -> dict[str, str]:
    return {"command": entry.failure.command, "error": entry.failure.error} if entry.failure else {}


def _issue(
    title: str, entries: Sequence[Entry], proposal: str | None, patch: str | None, run: Sequence[str]
) -> str:
    days = sorted(entry.first_seen_at.date() for entry in entries)
    retros = counted(len({entry.retro_id for entry in entries}), "retro")
    evidence = [" → ".join(filter(None, [_own_words(it, title), *_failure(it).values()])) for it in entries]
    return issue_draft(
        title,
        f"{counted(len(entries), 'entry')} in {retros}, from {days[0]} to {days[-1]}.",
        evidence,
        places=[f" ({markdown(it.ref)}, {it.agent})" for it in entries],
        workarounds=[it.workaround or "" for it in entries if advice.is_concrete(it.workaround)],
        proposal=proposal,
        patch=patch,
        run=run,
    )


def issue_draft(title: str, summary: str, evidence: Sequence[str], **optional: object) -> str:
    """Markdown. `issue.md` shows the optional parts."""
    template = Path(__file__).with_name("issue.md")
    return templates.filled(template, title=title, summary=summary, evidence=evidence, **optional)
