"""Ledgers for the reports to show."""

import json
import os
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

from retro_ledger import Observation

from support import Project

#: Text that would be markup, a link, a mention or a terminal command if a report let it.
HOSTILE = (
    "</script><script>document.title='run'</script><img src=x onerror=\"document.title='run'\">",
    "@octocat fixes #12 in GH-7, see https://example.com/a and www.example.com or a@example.com",
    "[link](https://example.com) ![image](x.png) [^1] **bold** :tada: $x$ <!-- {{ 7 * 7 }}",
    "a | b \\| c \\\\| d ` e `` f\n\n# heading\n| --- |\n``` and a last backslash \\",
    "`" * 90 + " <b>long fence</b> @octocat",
    "\x1b[31mred\x07 \x00 \u202edesrever\u2028 \x85 \r \x9b and a lone ` too",
)
#: By the state that its fix is brought to.
FIXED = {
    "regressed": "The python executable is missing from the PATH",
    "reverted": "Vitest hangs on the snapshot worker pool",
    "holding": "Ripgrep is not installed in the sandbox image",
    "landed": "Database migrations deadlock under parallel seeds",
    "staged": "The formatter rewrites generated protobuf stubs",
}


def write_retro(project, name, *entries, agent="codex", day="2026-08-03", minute=0):
    """Write a retro as another tool might. An entry is its description, or its fields."""
    listed = [
        {"id": f"DL-{number:03}", "kind": "difficulty"} | ({"description": it} if isinstance(it, str) else it)
        for number, it in enumerate(entries, 1)
    ]
    header = {"schema_version": "1.0", "retro_id": name, "agent": agent}
    header["started_at"] = f"{day}T09:{minute:02}:00Z"
    text = "".join(f"{key}: {json.dumps(value)}\n" for key, value in (header | {"entries": listed}).items())
    project.write(f"docs/harness/agents/any/{day}/{name}.retro.md", f"---\n{text}---\n")


def with_every_fix(project):
    """Bring a fix to each state through real commits, beside an open problem and a win."""
    ledger, undated = project.ledger, project.git

    def git(*args):
        """Commits follow the project's clock, so that they and the entries agree on what came first."""
        with mock.patch.dict(os.environ, GIT_COMMITTER_DATE=project.clock().isoformat()):
            return undated(*args)

    project.git = git

    def session(*noticed, agent="codex"):
        ledger.observe(*noticed, agent=agent)
        ledger.drain(agent)
        project.commit()

    def fix(state):
        problem = next(it for it in ledger.harvest().problems if it.title == FIXED[state])
        staged = ledger.encode(problem.id, to="project-rule", text=f"Rule {state}.", file=f"{state}.md")
        project.commit()
        if state == "staged":
            return None
        project.git("apply", staged.diff)
        commit = project.commit()
        ledger.mark_landed()
        project.commit()
        return commit

    slow = Observation(
        description="Docker builds download every layer again",
        severity="blocking",
        workaround="Pulled the base beforehand.",
        suggested_encoding="Mount a build cache.",
    )
    session(*FIXED.values(), slow)
    session(FIXED["regressed"], FIXED["holding"], slow, agent="claude-code")
    fix("regressed")
    fix("holding")
    project.git("revert", "--no-edit", fix("reverted"))
    session(FIXED["regressed"], slow)
    session(Observation(description="The smoke recipe caught a broken login early", kind="gift"))
    fix("landed")
    fix("staged")
    return ledger.value(top=None)


@cache
def every_fix():
    """The value of such a ledger. It is frozen and takes many commits, so tests share one."""
    with TemporaryDirectory() as folder:
        return with_every_fix(Project.create(Path(folder)))


def saying(found, text):
    """The same value, with `text` in every field that a ledger's files or folders can fill."""

    def entry(it):
        names = "ref id path agent kind target description workaround suggested_encoding repo".split()  # noqa: SIM905
        return replace(it, **dict.fromkeys(names, text))

    def problem(it):
        texts = {
            "title": text,
            "suggested_encoding": f"Mount cache {text}",
            "agents": (text,),
            "repos": (text,),
        }
        texts |= {"remedy": text, "reason": text, "key": text}
        texts["failed_fix"] = it.failed_fix and replace(it.failed_fix, id=text, title=text, entries=(text,))
        return replace(it, **texts, entries=tuple(map(entry, it.entries)))

    harvest = found.harvest
    harvest = replace(
        harvest,
        retros=tuple(
            replace(it, agent=text[:24], repo=text, entries=tuple(map(entry, it.entries)))
            for it in harvest.retros
        ),
        problems=tuple(map(problem, harvest.problems)),
        wins=tuple(map(problem, harvest.wins)),
        filters={"search": text},
        ledgers={text: 4, text + "2": 0},
        harness=replace(harvest.harness, maturity=text, last_validation=text),
    )
    fixes = tuple(replace(it, title=text, repo=text, entries=(text,)) for it in found.fixes)
    return replace(found, harvest=harvest, fixes=fixes)


def enlarged(found, problems, entries_each=1):
    """The same value with that many numbered copies of its last problem, and no other."""
    model = found.harvest.problems[-1]
    seen = datetime(2026, 9, 1, tzinfo=UTC)

    def problem(number):
        entries = tuple(
            replace(model.entries[0], description=f"Report s{number}x{it}y", first_seen_at=seen)
            for it in range(entries_each)
        )
        title = f"Проблема {number} stops the build"
        return replace(model, id=f"P-{number:06}", title=title, count=entries_each, entries=entries)

    ranked = tuple(map(problem, range(1, problems + 1)))
    return replace(found, harvest=replace(found.harvest, problems=ranked, problem_count=problems))
