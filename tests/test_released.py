"""What a release offered and stored keeps working. Nothing under `released/` is ever edited."""

import dataclasses
import inspect
import json
import shutil

import jsonschema
import pytest
import typer

import retro_ledger
from retro_ledger.cli.options import assembled

from support import REPOSITORY, Project

RELEASES = sorted((REPOSITORY / "tests/released").iterdir())


def surface():
    """A line for each thing that a program could rely on."""
    lines = []
    for name in retro_ledger.__all__:
        kind = getattr(retro_ledger, name)
        lines += [f"{name} is {base.__name__}" for base in kind.__mro__[:-2] or [kind]]
        if dataclasses.is_dataclass(kind):
            lines += [f"{name}.{field.name}" for field in dataclasses.fields(kind) if field.name[0] != "_"]
        lines += [f"{name}.{key}" for key, member in vars(kind).items() if isinstance(member, property)]
    methods = {
        f"Ledger.{key}": it for key, it in vars(retro_ledger.Ledger).items() if key[0] != "_" and callable(it)
    }
    for name, method in {
        "Ledger": retro_ledger.Ledger,
        "Observation": retro_ledger.Observation,
        **methods,
    }.items():
        for position, it in enumerate(inspect.signature(method).parameters.values()):
            place = it.kind.name.lower() + ("" if it.kind is it.KEYWORD_ONLY else f" {position}")
            lines.append(
                f"{name}({it.name}) {place}" + ("" if it.default is it.empty else f" = {it.default!r}")
            )
    for name, command in typer.main.get_command(assembled()).commands.items():
        options = (it for it in command.params if it.param_type_name == "option")
        lines += [f"retro {name}", *(f"retro {name} {flag}" for it in options for flag in it.opts)]
    return lines


def contents(release):
    return json.loads((release / "documents.json").read_bytes())


@pytest.fixture
def stored(release, tmp_path):
    """The release's ledger. Its buffer is kept under another name, so that git does not ignore it."""
    shutil.copytree(release / "ledger", tmp_path / "ledger")
    (tmp_path / "ledger/docs/harness/buffers").rename(tmp_path / "ledger/docs/harness/_buffers")
    return Project(tmp_path / "ledger")


def holds(new, old):
    """Whether `new` says all that `old` did. It may have more keys."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return isinstance(new, list) and len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
class TestRelease:
    def test_its_names_arguments_and_flags_still_exist(self, release):
        promised = (release / "api.txt").read_text(encoding="utf-8").splitlines()
        assert len(promised) > 300
        assert set(promised) - set(surface()) == set()

    def test_its_ledger_reads_as_it_did(self, release, stored):
        for command, document in contents(release).items():
            assert holds(stored.json(*command.split()), document), command

    def test_its_schemas_accept_todays_documents(self, release, stored):
        schemas = json.loads((release / "schemas.json").read_bytes())
        commands = [
            "harvest",
            "value",
            "check",
            "lessons",
            "show GFT-001",
            "verify --yes",
            "encode CONF-001",
            "drain",
        ]
        for command in [*commands, "scan session.jsonl", "metrics session.jsonl"]:
            jsonschema.validate(stored.json(*command.split()), schemas[command.split()[0]])
        rows = stored.run("harvest", "--format", "jsonl").stdout.splitlines()
        jsonschema.validate(json.loads(rows[0]), schemas["row"])

    def test_its_ledger_can_still_be_worked_on(self, release, stored):
        stored.run("drain", "--action", "all")
        stored.run("mark", "wontfix", "GFT-001")
        stored.run("check", "--strict")
        assert (
            stored.json("harvest")["entries"]["total"] == contents(release)["harvest"]["entries"]["total"] + 2
        )


def test_the_newest_release_lists_everything_that_is_public():
    """So that nothing becomes public, and kept for good, by accident."""
    assert set(surface()) == set((RELEASES[-1] / "api.txt").read_text(encoding="utf-8").splitlines())
