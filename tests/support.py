"""A throwaway project to run the library and the real command in."""

import io
import json
import os
import signal
import subprocess
import sys
from contextlib import chdir
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from unittest import mock

import jsonschema

from retro_ledger import cli

REPOSITORY = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "retro_ledger"]


class Clock:
    """Starts at a fixed time, and moves a second on each reading."""

    def __init__(self, start=datetime(2026, 9, 1, 12, tzinfo=UTC)):
        self.time = start

    def __call__(self):
        self.time += timedelta(seconds=1)
        return self.time


class Project:
    def __init__(self, root):
        self.root = root
        self.clock = Clock()

    @classmethod
    def create(cls, root):
        project = cls(root)
        project.write("README.md", "# A project\n")
        project.git("init", "-q")
        project.commit("Start")
        return project

    @property
    def ledger(self):
        from retro_ledger import Ledger

        return Ledger(self.root, clock=self.clock)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def files(self):
        """Every file outside .git, with its bytes."""
        found = (path.relative_to(self.root) for path in self.root.rglob("*") if path.is_file())
        return {
            name.as_posix(): (self.root / name).read_bytes() for name in found if ".git" not in name.parts
        }

    def git(self, *args):
        done = subprocess.run(["git", *map(str, args)], cwd=self.root, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, message="Work"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def run(self, *args, stdin="", status=0, env=None, process=False):
        """Run `retro` with no terminal, and check its exit code. Ask for a `process` only to test one."""
        words = list(map(str, args))
        # A hook ends its process, whatever is still running.
        start = in_a_process if process or "hook" in words[:3] else in_this_process
        done = start(words, self.root, stdin, env or {})
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    def json(self, command, *args, **options):
        """Run `retro COMMAND --json`, and check the document against that command's schema."""
        document = json.loads(self.run(command, *args, "--json", **options).stdout)
        validate(document, command)
        return document

    def spawn(self, *args):
        """Start `retro` at a pseudo-terminal."""
        import pexpect

        return pexpect.spawn(
            COMMAND[0],
            [*COMMAND[1:], *args],
            cwd=self.root,
            encoding="utf-8",
            timeout=60,
            # A test run started in the background ignores Ctrl-C, and its children would too.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )


def in_a_process(words, folder, stdin, env):
    return subprocess.run(
        [*COMMAND, *words],
        cwd=folder,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, **env},
        timeout=120,
    )


def in_this_process(words, folder, stdin, env):
    streams = {
        name: io.TextIOWrapper(io.BytesIO(content.encode()), encoding="utf-8", errors="backslashreplace")
        for name, content in {"stdin": stdin, "stdout": "", "stderr": ""}.items()
    }
    with chdir(folder), mock.patch.dict(os.environ, env), mock.patch.multiple(sys, **streams):
        try:
            status = cli.run(words)
        except SystemExit as stop:
            status = stop.code or 0
    for stream in streams.values():
        stream.seek(0)
    return subprocess.CompletedProcess(words, status, streams["stdout"].read(), streams["stderr"].read())


def validate(document, name):
    _validator(name).validate(document)


@cache
def _validator(name):
    schema = json.loads((REPOSITORY / "schemas" / f"{name}.schema.json").read_text(encoding="utf-8"))
    kind = jsonschema.validators.validator_for(schema)
    kind.check_schema(schema)
    return kind(schema, format_checker=jsonschema.FormatChecker())
