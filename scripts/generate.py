"""Write the docs that come from the code. A test fails while the two pages are out of date."""

import dataclasses
import inspect
import re
from pathlib import Path

import typer

import retro_ledger
from retro_ledger.cli.options import assembled

PROJECT = Path(__file__).resolve().parent.parent
MARKER = "<!-- Everything below is written by `just docs`. -->\n"


def usage(argument: object) -> str:
    name = (argument.metavar or argument.name.upper()) + ("..." if argument.nargs == -1 else "")
    return name if argument.required else f"[{name}]"


def commands() -> str:
    sections = []
    for name, command in typer.main.get_command(assembled()).commands.items():
        arguments = [usage(it) for it in command.params if it.param_type_name == "argument"]
        sections += [
            f"## {name}",
            f"`{' '.join(['retro', name, *arguments])}`",
            inspect.cleandoc(command.help),
        ]
        rows = []
        for it in command.params:
            spelled = (
                [it.metavar or it.name.upper()]
                if it.param_type_name == "argument"
                else [it.opts[0], it.metavar]
            )
            cells = (f"`{' '.join(filter(None, spelled))}`", it.help or "")
            rows.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
        sections += ["\n".join(["| Argument | Meaning |", "|---|---|", *rows])] if rows else []
    return "\n\n".join(sections)


def short(annotation: object) -> str:
    text = annotation.__name__ if isinstance(annotation, type) else str(annotation)
    # Python 3.14 changed how an optional type is printed.
    return re.sub(r"^Optional\[(.*)\]$", r"\1 | None", re.sub(r"\b[a-z_]\w*\.", "", text))


def signature(function: object) -> str:
    text = re.sub(r"(: |-> )(['\"])(.*?)\2(?=[,)]| =|$)", r"\1\3", str(inspect.signature(function)))
    return re.sub(r"\(self(, )?", "(", text)


def api() -> str:
    ledger = retro_ledger.Ledger
    sections = ["## Ledger", f"`Ledger{signature(ledger).removesuffix(' -> None')}`", inspect.getdoc(ledger)]
    for name, member in vars(ledger).items():
        if not name.startswith("_"):
            called = f"{name}{signature(member)}" if callable(member) else name
            sections.append(f"**`{called}`**\n\n{inspect.getdoc(member)}")
    types = {name: getattr(retro_ledger, name) for name in retro_ledger.__all__}
    sections.append("## Types")
    for name, kind in types.items():
        if dataclasses.is_dataclass(kind):
            fields = [
                f"`{it.name}: {short(it.type)}`" for it in dataclasses.fields(kind) if it.name[0] != "_"
            ]
            described = [] if kind.__doc__.startswith(f"{name}(") else [inspect.getdoc(kind)]
            sections += [f"### {name}", *described, ", ".join(fields)]
    errors = [f"| `{name}` | {kind.__doc__} |" for name, kind in types.items() if issubclass(kind, Exception)]
    return "\n\n".join([*sections, "## Errors", "\n".join(["| Error | Meaning |", "|---|---|", *errors])])


def pages() -> dict[Path, str]:
    """Each page with its own introduction kept, and the rest made anew."""
    made = {PROJECT / "docs/reference/commands.md": commands(), PROJECT / "docs/reference/api.md": api()}
    return {
        path: f"{path.read_text(encoding='utf-8').partition(MARKER)[0]}{MARKER}\n{text}\n"
        for path, text in made.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8", newline="\n")
