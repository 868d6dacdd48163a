"""`fix`, `encode`, `verify`, `propose` and `value`."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from retro_ledger.cli import console, options
from retro_ledger.cli.options import Json, Ref, Yes, argument, flag, number, option
from retro_ledger.ledger import Ledger
from retro_ledger.model import DESTINATIONS
from retro_ledger.system import files

if TYPE_CHECKING:
    from retro_ledger.fixes.encode import Encoded


def fix(
    context: typer.Context,
    paths: list[Path] | None = argument(
        "PATH", "Transcripts, or folders of them. Default: this repository's history."
    ),
    since: str | None = option("DATE", "Only sessions from this day on, as 2026-05-18 or 7d."),
    answer: str | None = option("FILE", "A model's reply to `scan --packet`; - for stdin."),
    judge: str | None = option("NAME|CMD", "Get that reply from an agent or a command."),
    top: int = number("How many problems to fix.", 5),
    only: list[str] | None = option("KEY", "Fix only this problem. May be repeated."),
    apply: bool = flag("--apply", "Also put the diff in the work tree."),
    as_json: Json = False,
) -> None:
    from retro_ledger.cli.commands.scan import read_answer
    from retro_ledger.views import fixes as view

    ledger = options.ledger(context)
    reply = None if answer is None else read_answer(context, answer)
    with console.progress() as progress:
        done = ledger.fix(
            paths or (),
            since=options.day(since),
            answer=reply,
            judge=judge,
            top=top,
            only=only or (),
            apply=apply,
            progress=progress,
        )
    console.warn(done.warnings)
    if as_json:
        console.out_json(view.repairs_document(done))
    else:
        console.out(view.repairs(done))
    if done.diff and (done.ignored or not as_json):
        console.note(view.after_repairs(done, ledger.root, Path.cwd()))


def encode(
    context: typer.Context,
    ref: Ref,
    more: list[Path] | None = argument("PATH", "More paths for --changed."),
    to: str | None = option("DESTINATION", f"One of: {', '.join(DESTINATIONS)}."),
    skill: str | None = option("NAME", "The skill to update, add a checkpoint to, or create."),
    scope: list[str] | None = option("S", "A lesson's scope: repo, lang:X or role:R."),
    run: list[str] | None = option("CMD", "A command that fails without the fix."),
    expect: list[str] | None = option("TEXT", "What a reviewer should see with it."),
    # Named outright: typer 0.27.0 would take the option's spelling from a metavar of the same name.
    text: str | None = option("TEXT", "Text for --file or the destination; - for stdin.", "--text"),
    file: Path | None = option("PATH", "The file that --text is appended to."),
    changed: list[Path] | None = option("PATH", "Take the edits already made here."),
    patch: Path | None = option("FILE", "A patch, checked strictly; - for stdin."),
    discard: bool = flag("--discard", "Drop the staged fix, and reopen its entries."),
    as_json: Json = False,
) -> None:
    from retro_ledger.views import documents

    if more and not changed:
        context.fail("encode takes one REF; to fix several entries at once, join them with `retro group`")
    ledger = options.ledger(context)
    paths = [*(changed or ()), *(more or ())]
    content: dict[str, Any] = {"text": console.read_stdin() if text == "-" else text, "file": file}
    content |= {"changed": paths, "patch": patch, "discard": discard}
    if patch == Path("-"):
        content["patch"] = Path(context.with_resource(tempfile.TemporaryDirectory()), "stdin.patch")
        files.write(content["patch"], console.read_stdin())
    encoded = asking(
        ledger, ref, skill, to=to, scopes=scope or (), run=run or (), expect=expect or (), **content
    )
    if as_json:
        console.warn(encoded.warnings)
        console.out_json(documents.plain(encoded))
    else:
        report(ledger, encoded, applied=bool(changed), provable=bool(run))


def asking(ledger: Ledger, ref: str, skill: str | None = None, **request: Any) -> "Encoded":
    """Encode, and let a person choose when several skills fit."""
    from retro_ledger.fixes.drafting import SeveralSkillsError

    try:
        return ledger.encode(ref, skill=skill, **request)
    except SeveralSkillsError as error:
        if not console.interactive():
            raise
        names = {str(number): name for number, name in enumerate(error.candidates, 1)}
    listed = [f"  {number}. {name}" for number, name in names.items()]
    console.note("\n".join(["Several skills fit:", *listed]))
    answer = None
    while answer is None or answer not in (*names, *names.values()):
        answer = console.ask(f"Which skill? [1-{len(names)}]: ")
    return ledger.encode(ref, skill=names.get(answer, answer), **request)


def report(ledger: Ledger, encoded: "Encoded", *, applied: bool = False, provable: bool = False) -> None:
    from retro_ledger.views import fixes as view

    console.warn(encoded.warnings)
    if encoded.discarded:
        console.out(view.discarded(encoded))
        return
    console.out(encoded.text or f"Staged {files.shown(ledger.root / (encoded.diff or ''), Path.cwd())}")
    console.note(view.next_steps(encoded, ledger.root, Path.cwd(), applied=applied, provable=provable))


def verify(
    context: typer.Context,
    refs: list[str] | None = argument("REF", "Default: every staged fix."),
    landed: bool = flag("--landed", "Re-run landed fixes on this checkout, for CI."),
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    from retro_ledger.views import documents, fixes as view

    ledger = options.ledger(context)
    results = ledger.verify(*refs or (), landed=landed, dry_run=True)
    planned = [it for it in results if it.result == "planned"]
    if planned:
        console.note(view.commands(planned, landed=landed))
        console.require_consent("Run them?", yes=yes)
        skipped = [it for it in results if it.reason]
        results = (*ledger.verify(*(it.fix for it in planned), landed=landed), *skipped)
    if as_json:
        console.out_json({"fixes": documents.plain(results)})
    elif results:
        console.out("\n".join(map(view.verification, results)))
    else:
        console.note(f"There is no {'landed' if landed else 'staged'} fix to verify.")
    if any(it.result == "failed" for it in results):
        raise typer.Exit(1)


def propose(context: typer.Context, ref: Ref, yes: Yes = False) -> None:
    ledger = options.ledger(context)
    planned = ledger.propose(ref, dry_run=True)
    console.note(f"Remote: {planned.remote}\nBranch: {planned.branch}\nTitle:  {planned.title}")
    console.require_consent("Push this branch and open a pull request?", yes=yes)
    console.out(ledger.propose(planned.fix).url or "")
    console.note("Once it is merged and pulled, `retro value` follows it.")


def value(
    context: typer.Context,
    everything: bool = flag("--all", "List every fix."),
    history: bool = flag("--history", "Also show whether hints helped in past sessions."),
    as_json: Json = False,
) -> None:
    from retro_ledger.views import documents, value as view

    with console.progress() as progress:
        found = options.ledger(context).value(top=3, progress=progress, history=history)
    console.warn([*found.harvest.skipped, *found.harvest.warnings, *found.warnings])
    if as_json:
        console.out_json(documents.value(found))
    else:
        console.show(view.render(found, everything=everything))
