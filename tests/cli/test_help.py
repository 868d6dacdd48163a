import re
import shlex

import pytest
import typer

from retro_ledger import known
from retro_ledger.cli.options import assembled

COMMANDS = typer.main.get_command(assembled()).commands


def test_the_help_lists_each_command_once_and_starts_with_the_short_path(project):
    text = project.run("--help").stdout
    groups = dict(re.findall(r"(?m)^(Start here|The daily ledger|The rest):\n((?:  .*\n?)+)", text))
    listed = [[line.split()[0] for line in lines.splitlines()] for lines in groups.values()]
    assert listed[0] == ["scan", "fix", "value"]
    assert sorted(name for names in listed for name in names) == sorted(COMMANDS)
    assert "...\n" not in "".join(groups.values())


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - {"hook", "mcp"}))
def test_a_commands_help_ends_with_examples_that_it_accepts(project, name):
    examples = known.load("commands")["commands"][name]["examples"]
    assert project.run(name, "--help").stdout.rstrip().endswith(examples[-1])
    for example in examples:
        words = shlex.split(example.partition(f"retro {name}")[2].partition(" > ")[0])
        assert COMMANDS[name].make_context(name, words).args == []
