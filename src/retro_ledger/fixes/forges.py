"""Opening a pull request through `gh`, or a merge request through `glab`."""

import os
import re
import shutil
from pathlib import Path

from retro_ledger.errors import RetroError
from retro_ledger.system import git, process

#: The hosts that take SSH on port 443, and the forges that they belong to.
_SSH_ON_443 = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}


def host(url: str) -> str | None:
    """The host in a remote's address; None for a local path."""
    found = re.match(r"(?!file:)\w+://(?:[^/@]*@)?([^/:]+)|(?:[^/@]+@)?([^/:\\]{2,}):(?!//)", url)
    return (found[1] or found[2]).lower() if found else None


def address(url: str, folder: Path) -> str:
    """The remote's address with the forge's own host, where git's or SSH's settings give it another name."""
    expanded = git.ask(folder, "ls-remote", "--get-url", "--", url) or ""
    url = expanded if host(expanded) else url
    alias = host(url)
    if not alias or not re.fullmatch(r"\w[\w.-]*", alias) or re.match(r"(?!(?:git\+)?ssh:)[\w+]+://", url):
        return url
    start = url.lower().index(alias, url.find("@") + 1)
    end = start + len(alias)
    ssh = os.environ.get("GIT_SSH_COMMAND") or git.ask(folder, "config", "core.sshCommand") or "ssh"
    # -G prints the settings for a host, and connects to nothing.
    settings = process.run(f"{ssh} -G {url[start:end]}", cwd=folder, timeout=10).stdout
    real = re.search(r"(?m)^hostname (\S*[a-z])\s*$", settings)
    name = real[1] if real and ":" not in real[1] else alias
    return url[:start] + _SSH_ON_443.get(name, name) + url[end:]


def program(url: str) -> str:
    """The installed program that serves this remote. For a host that does not say, either will do."""
    name = host(url) or ""
    own_gitlab = re.sub(r"^\w+://|/.*", "", os.environ.get("GITLAB_HOST", "").lower())
    if "gitlab" in name or (name and name == own_gitlab):
        wanted = ["glab"]
    else:
        wanted = ["gh"] if "github" in name else ["gh", "glab"]
    found = next(filter(shutil.which, wanted), None)
    if found:
        return found
    raise RetroError(f"{' or '.join(wanted)} is needed to open the request; install it and log in")


def command(program: str, url: str, *, branch: str, base: str, title: str, body: str) -> list[str]:
    if program == "gh":
        arguments = ["pr", "create", "--head", branch, "--base", base, "--body", body]
    else:
        branches = ["--source-branch", branch, "--target-branch", base]
        arguments = ["mr", "create", *branches, "--description", body, "--yes"]
    # glab takes a git address as it is, and gh takes HOST/OWNER/REPO.
    owner_and_name = re.split(r"[/:]", url.rstrip("/").removesuffix(".git"))[-2:]
    name = host(url)
    repository = url if program == "glab" else "/".join([name or "", *owner_and_name])
    # A name with no domain may be an alias that SSH did not explain. The program then reads the remotes.
    place = ["--repo", repository] if name and re.search(r"\.\w+$", name) else []
    return [shutil.which(program) or program, *arguments, "--title", title, *place]
