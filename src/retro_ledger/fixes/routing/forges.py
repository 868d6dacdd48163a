"""Opening a pull request through `gh`, or a merge request through `glab`."""

import os
import re
import shutil

from retro_ledger.errors import RetroError


def host(url: str) -> str | None:
    """The host in a remote's address; None for a local path."""
    found = re.match(r"(?!file:)\w+://(?:[^/@]*@)?([^/:]+)|(?:[^/@]+@)?([^/:\\]{2,}):(?!//)", url)
    return (found[1] or found[2]).lower() if found else None


def program(url: str) -> str:
    """The installed program that serves this remote. For a host that does not say, either will do."""
    name = host(url) or ""
    own_gitlab = re.sub(r"^\w+://|/.*", "", os.environ.get("GITLAB_HOST", "").lower())
    if "gitlab" in name or (name and name == own_gitlab):
        wanted = ["glab"]
    else:
        wanted = ["gh"] if "github" in name else ["gh", "glab"]
    if found := next(filter(shutil.which, wanted), None):
        return found
    raise RetroError(f"{' or '.join(wanted)} is needed to open the request; install it and log in")


def command(program: str, url: str, *, branch: str, base: str, title: str, body: str) -> list[str]:
    arguments = {
        "gh": ["pr", "create", "--head", branch, "--base", base, "--body", body],
        "glab": [
            "mr",
            "create",
            "--source-branch",
            branch,
            "--target-branch",
            base,
            "--description",
            body,
            "--yes",
        ],
    }[program]
    # glab takes a git address as it is, and gh takes HOST/OWNER/REPO.
    owner_and_name = re.split(r"[/:]", url.rstrip("/").removesuffix(".git"))[-2:]
    repository = url if program == "glab" else "/".join([host(url) or "", *owner_and_name])
    place = ["--repo", repository] if host(url) else []
    return [shutil.which(program) or program, *arguments, "--title", title, *place]
