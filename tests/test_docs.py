"""The manual is true."""

import os
import re
import runpy
import subprocess
import sys
import sysconfig

import pytest

from retro_ledger import settings

from support import REPOSITORY

PAGES = [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md"), *REPOSITORY.glob("docs/reference/*.md")]


def blocks(name, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", (REPOSITORY / name).read_text(encoding="utf-8"))


@pytest.mark.skipif(sys.platform == "win32", reason="the guide is for a POSIX shell")
def test_the_guide_runs_and_prints_what_it_shows(project):
    steps = re.findall(r"(?ms)^\$ (.*?)\n(.*?)(?=^\$ |\Z)", "".join(blocks("docs/guide.md", "console")))
    script = "set -e\n" + "".join(f"{command}\necho @@\n" for command, _ in steps)
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    done = subprocess.run(
        ["sh", "-c", f"exec 2>&1\n{script}"],
        cwd=project.root,
        env={**os.environ, "PATH": path, "CLONE": str(REPOSITORY)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout
    assert len(steps) > 25
    assert len((REPOSITORY / "docs/guide.md").read_text(encoding="utf-8").split()) <= 6000
    for (command, shown), printed in zip(steps, done.stdout.split("@@\n")[:-1], strict=True):
        pattern = ".*".join(re.escape(part.strip("\n")) for part in shown.split("..."))
        assert re.fullmatch(pattern, printed.strip("\n"), re.S), f"{command}\n{printed}"


def test_the_api_example_runs(project):
    (example,) = blocks("docs/reference/api.md", "python")
    printed = subprocess.check_output([sys.executable, "-c", example], cwd=project.root, text=True)
    assert re.fullmatch(r"P-\w{6} 1 The seed script needs python3\n", printed)


def test_the_documented_settings_are_the_defaults(project):
    project.write(settings.PATH, blocks("docs/reference/formats.md", "toml")[0])
    assert settings.load(project.root) == settings.Settings()


def test_the_generated_pages_are_current():
    for path, text in runpy.run_path(str(REPOSITORY / "scripts/generate.py"))["pages"]().items():
        assert path.read_text(encoding="utf-8") == text, "run `just docs`"


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"(?ms)^```.*?^```$", "", page.read_text(encoding="utf-8"))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings]
