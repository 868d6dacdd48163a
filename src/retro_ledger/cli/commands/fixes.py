"""`fix`, `encode`, `verify`, `propose` and `value`."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from retro_ledger.cli import console, options
from retro_ledger.cli.options import Json, Ref, Yes
from retro_ledger.ledger import Ledger
from retro_ledger.model import DESTINATIONS
from retro_ledger.system import files

if TYPE_CHECKING:
    from retro_ledger.fixes.encode import Encoded


def fix(
    context: typer.Context,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH", help="Transcripts, or folders of them. Default: this repository's history."
        ),
    ] = None,
    since: Annotated[
        str | None, options.text("DATE", "Only sessions from this day on, as 2026-05-18 or 7d.")
    ] = None,
    answer: Annotated[
        str | None, options.text("FILE", "A model's reply to `scan --packet`; - for stdin.")
    ] = None,
    judge: Annotated[
        str | None, options.text("NAME|CMD", "Get that reply from an agent or a command.")
    ] = None,
    top: Annotated[int, typer.Option(metavar="N", min=1, help="How many problems to fix.")] = 5,
    only: Annotated[list[str] | None, options.text("KEY", "Fix only this problem. May be repeated.")] = None,
    apply: Annotated[bool, options.flag("--apply", "Also put the diff in the work tree.")] = False,
    as_json: Json = False,
) -> None:
    """Stage one small diff that stops the costliest problems. Needs no init, and commits nothing.

    Each fix corrects the line that misleads agents, sets up their shell, or adds one line of instruction.
    """
    from retro_ledger.cli.commands.scan import read_answer
    from retro_ledger.views import repairs as view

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
        console.out_json(view.document(done))
    else:
        console.out(view.text(done))
    if done.diff and (done.ignored or not as_json):
        console.note(view.next_steps(done, ledger.root, Path.cwd()))


def encode(
    context: typer.Context,
    ref: Ref,
    more: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH", help="More paths for --changed.")
    ] = None,
    to: Annotated[str | None, options.text("DESTINATION", f"One of: {', '.join(DESTINATIONS)}.")] = None,
    skill: Annotated[
        str | None, options.text("NAME", "The skill to update, add a checkpoint to, or create.")
    ] = None,
    scope: Annotated[list[str] | None, options.text("S", "A lesson's scope: repo, lang:X or role:R.")] = None,
    run: Annotated[list[str] | None, options.text("CMD", "A command that fails without the fix.")] = None,
    expect: Annotated[list[str] | None, options.text("TEXT", "What a reviewer should see with it.")] = None,
    text: Annotated[
        # Named outright: typer 0.27.0 would take the option's spelling from a metavar of the same name.
        str | None,
        typer.Option("--text", metavar="TEXT", help="Text for --file or the destination; - for stdin."),
    ] = None,
    file: Annotated[Path | None, options.text("PATH", "The file that --text is appended to.")] = None,
    changed: Annotated[list[Path] | None, options.text("PATH", "Take the edits already made here.")] = None,
    patch: Annotated[Path | None, options.text("FILE", "A patch, checked strictly; - for stdin.")] = None,
    discard: Annotated[
        bool, options.flag("--discard", "Drop the staged fix, and reopen its entries.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Stage a fix as a diff in scratch/. Applies nothing.

    With no content it does what `fix` would, or writes a rule from the problem's remedy. When none is
    concrete, it prints a brief for an agent and leaves the entries open.
    """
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
    console.out(encoded.text or f"Staged {view.reachable(ledger.root / (encoded.diff or ''), Path.cwd())}")
    console.note(view.next_steps(encoded, ledger.root, Path.cwd(), applied=applied, provable=provable))


def verify(
    context: typer.Context,
    refs: Annotated[
        list[str] | None, typer.Argument(metavar="REF", help="Default: every staged fix.")
    ] = None,
    landed: Annotated[
        bool, options.flag("--landed", "Re-run landed fixes on this checkout, for CI.")
    ] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Prove a fix: its commands fail without it, and pass with it."""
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
    """Push a staged fix and open a pull request. Never merges."""
    ledger = options.ledger(context)
    planned = ledger.propose(ref, dry_run=True)
    console.note(f"Remote: {planned.remote}\nBranch: {planned.branch}\nTitle:  {planned.title}")
    console.require_consent("Push this branch and open a pull request?", yes=yes)
    console.out(ledger.propose(planned.fix).url or "")
    console.note("Once it is merged and pulled, `retro value` follows it.")


def value(
    context: typer.Context,
    everything: Annotated[bool, options.flag("--all", "List every fix.")] = False,
    history: Annotated[
        bool, options.flag("--history", "Also show whether hints helped in past sessions.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show which fixes hold, and what still hurts."""
    from retro_ledger.views import documents, value as view

    with console.progress() as progress:
        found = options.ledger(context).value(top=3, progress=progress, history=history)
    console.warn([*found.harvest.skipped, *found.harvest.warnings, *found.warnings])
    if as_json:
        console.out_json(documents.value(found))
    else:
        console.show(view.render(found, everything=everything))
