"""Reading GitHub's API. `gh` makes the requests, so the login, proxy and host are the user's own."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from retro_ledger import known
from retro_ledger.errors import RetroError
from retro_ledger.redact import quote
from retro_ledger.system import process

_Shape = TypeVar("_Shape")

PAGE_SIZE = 50
_TIMEOUT_SECONDS = 60
_NEEDS_LOGIN = 4


class RefusedError(RetroError):
    """GitHub refused this request, and may still answer others."""


class Repository(NamedTuple):
    """`name` is `owner/repository`."""

    host: str
    name: str


def repository_at(url: str) -> Repository | None:
    """The repository that a web address or a git remote names."""
    found = re.match(
        r"(?:\w+://)?(?:[^/@]+@)?(\w[\w.-]*\.\w+)(?::\d+)?[/:](\w[\w-]*/[\w.-]+?)(?:\.git)?(?:[/#]|$)", url
    )
    return Repository(found[1].lower().removeprefix("www."), found[2]) if found else None


def default_host() -> str:
    return os.environ.get("GH_HOST", "").lower() or "github.com"


def own_repository(folder: Path) -> Repository:
    """The one that gh takes this checkout for, which for a fork is usually the upstream."""
    done = _run(folder, "repo", "view", "--json", "url", "--jq", ".url")
    found = repository_at(done.stdout.strip())
    if done.exit_code or not found:
        raise _failure(done.stderr, {}, "cannot tell which GitHub repository this is")
    return found


def typed(answer: object, shape: type[_Shape]) -> _Shape:
    try:
        return msgspec.convert(answer, shape)
    except msgspec.ValidationError as error:
        raise RetroError(f"GitHub's answer is not in the form that retro knows: {error}") from None


class Api:
    """One host's API. `warnings` says which parts of the answers were withheld."""

    def __init__(self, folder: Path, host: str) -> None:
        self.warnings: list[str] = []
        self._folder = folder
        self._host = host

    def query(self, query: str, variables: Mapping[str, str | int | None]) -> Any:
        """The data of a GraphQL answer, in which a part that may not be read is null."""
        fields = [
            f"--field={name}={value}" if isinstance(value, int) else f"--raw-field={name}={value}"
            for name, value in {"query": query, **variables}.items()
            if value is not None
        ]
        done, headers, answer = self._ask("graphql", *fields)
        data, errors = answer.get("data"), answer.get("errors") or []
        messages = "; ".join(dict.fromkeys(str(error.get("message")) for error in errors))
        if not data or not any(data.values()) or any(error.get("type") == "RATE_LIMITED" for error in errors):
            raise _failure(messages or done.stderr, headers)
        if messages:
            self.warnings.append(f"GitHub left out part of an answer: {quote(messages, 200)}")
        return data

    def get(self, path: str) -> Any:
        done, headers, answer = self._ask(path)
        if done.exit_code or not answer:
            raise _failure(done.stderr, headers)
        return answer

    def listed(self, path: str, key: str, shape: type[_Shape]) -> Iterator[_Shape]:
        """Every item of a REST list, a page at a time."""
        for page in count(1):
            items = self.get(f"{path}?per_page={PAGE_SIZE}&page={page}").get(key) or []
            yield from (typed(item, shape) for item in items)
            if len(items) < PAGE_SIZE:
                return

    def _ask(self, *args: str) -> tuple[process.Finished, dict[str, str], dict[str, Any]]:
        done = _run(self._folder, "api", "--hostname", self._host, "--include", *args)
        head, _, body = done.stdout.replace("\r\n", "\n").partition("\n\n")
        headers = dict(re.findall(r"(?m)^([\w-]+): *(.*)$", head.lower()))
        try:
            answer = json.loads(body)
        except (ValueError, RecursionError):
            answer = {}
        return done, headers, answer if isinstance(answer, dict) else {}


def _run(folder: Path, *args: str) -> process.Finished:
    program = shutil.which("gh")
    if not program:
        raise RetroError("reading GitHub needs its command line, gh; install it and run `gh auth login`")
    plain = known.load("github")["plain_output"]
    done = process.run([program, *args], cwd=folder, timeout=_TIMEOUT_SECONDS, env=plain)
    if done.exit_code is None:
        raise RetroError(f"GitHub did not answer within {_TIMEOUT_SECONDS} s; try again")
    if done.exit_code == _NEEDS_LOGIN:
        raise RetroError("gh is not logged in; run `gh auth login`, or set GH_TOKEN")
    return done


def _failure(message: str, headers: Mapping[str, str], lead: str = "GitHub cannot be read") -> RetroError:
    """gh has one exit code for all of these, so only GitHub's words tell them apart."""
    if "rate limit" in message.lower() or "retry-after" in headers:
        return RetroError(f"GitHub's rate limit is used up; try again {_when(headers)}")
    if "HTTP 401" in message:
        return RetroError("GitHub does not accept gh's login; run `gh auth login`, or renew GH_TOKEN")
    cause = quote(message.strip().removeprefix("gh: "), 300) or "its answer is not JSON"
    return RefusedError(f"{lead}: {cause}")


def _when(headers: Mapping[str, str]) -> str:
    wait, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
    if wait.isdecimal():
        return f"in {wait} s"
    if reset.isdecimal() and headers.get("x-ratelimit-remaining") == "0":
        return f"after {datetime.fromtimestamp(int(reset), UTC):%H:%M} UTC"
    return "in a few minutes"
