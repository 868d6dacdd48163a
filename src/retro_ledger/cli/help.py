"""How the help is laid out: the commands in groups, and an example for each."""

from typing import Any

from typer.core import TyperGroup

#: A command that is in neither group is listed under "The rest".
_GROUPS = {
    "Start here": ("scan", "fix", "value"),
    "The daily ledger": ("init", "observe", "recall", "drain", "harvest", "encode", "verify"),
}
EXAMPLES = {
    "scan": ("retro scan --history", "retro scan --history --format html > problems.html"),
    "fix": ("retro fix", "retro fix --top 3 --apply"),
    "value": ("retro value",),
    "init": ("retro init --agent claude-code --agent codex",),
    "observe": ('retro observe "Tests need a seeded database" --workaround "Run just seed"',),
    "recall": ('just test 2>&1 | retro recall --command "just test" -',),
    "drain": ("retro drain --action all",),
    "harvest": ("retro harvest --since 4w", "retro harvest --json --fail-on regressed"),
    "encode": ('retro encode P-3fa9c1 --changed justfile --run "just test"',),
    "verify": ("retro verify P-3fa9c1",),
    "show": ("retro show P-3fa9c1",),
    "mark": ('retro mark wontfix P-3fa9c1 --reason "The task is being replaced"',),
    "group": ('retro group unseeded P-3fa9c1 P-07be42 --remedy "Run just seed"',),
    "propose": ("retro propose P-3fa9c1",),
    "import": ("retro import PAPERCUTS.md --dry-run",),
    "metrics": ("retro metrics '#42'",),
    "lessons": ("retro lessons --role review --lang py",),
    "check": ("retro check --strict",),
}


class GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        rest = [name for name in self.commands if not any(name in names for names in _GROUPS.values())]
        width = max(map(len, self.commands))
        for heading, names in {**_GROUPS, "The rest": rest}.items():
            rows = [
                (name.ljust(width), self.commands[name].get_short_help_str(formatter.width - width - 4))
                for name in names
                if name in self.commands
            ]
            with formatter.section(heading):
                formatter.write_dl(rows)


def epilog(command: str) -> str:
    """The `\\b` keeps typer from joining the lines."""
    examples = EXAMPLES.get(command, ())
    return "\n  ".join(["\b\nFor example:", *examples]) if examples else ""
