import json
import os

import pytest
import yaml

from retro_ledger import AmbiguousError, InputError, RetroError

from ledgers import PORT, PYTHON, front, put, saved
from support import Project, validate

SKILL = "---\nname: deploy\ndescription: Deploy the service to staging\n---\n\n# Deploy\n\nPush the tag.\n"
ENTRY = {"description": PYTHON[0], "target": "tooling", "workaround": "Called python3 instead"}


@pytest.fixture(autouse=True)
def entry(project):
    put(project, ENTRY)


def applied(project, *args, into=None):
    """Stage a fix with the real command, see that nothing else changed, and apply it."""
    before = project.files()
    staged = project.json("encode", "DL-001", *args)
    assert all(
        name.startswith(("docs/harness", "scratch")) for name, _ in project.files().items() - before.items()
    )
    validate(yaml.safe_load(project.read(staged["record"])), "fix")
    (into or project).git("apply", project.root / staged["diff"])
    return staged


def test_a_staged_diff_ends_in_its_footer_and_marks_the_entry(project):
    staged = applied(project, "--run", "python3 -V", "--expect", "it prints\na version")
    assert staged["diff"] == "scratch/encode-aaaa1111-DL-001-tooling.diff"
    assert project.read(staged["diff"]).endswith(
        "\n\n## Validation\n\nRun:\n  python3 -V\n\nExpected:\n  - it prints a version\n\n"
        "Compound lifecycle:\n"
        "  aaaa1111:DL-001 transitions system.compound.status: suggested → encoded when this diff lands.\n"
        "  resolved_by: <commit-sha-after-land>\n"
    )
    assert saved(project)[0]["system"]["compound"] == {"status": "suggested", "resolved_by": staged["diff"]}
    assert staged["destination"] == "project-rule"
    assert "What worked: Called python3 instead" in project.read("AGENTS.md")
    assert "scratch" not in project.git("status", "--porcelain")


def test_staging_again_overwrites_nothing(project):
    first, second = (project.ledger.encode("DL-001", text=text).diff for text in ("One rule.", "Another."))
    assert second == first.replace(".diff", "-2.diff")
    assert "+One rule." in project.read(first)


@pytest.mark.parametrize(
    "hint", [None, "justfile recipe", "harness-artefact", "TODO: think", "<what to do>", "n/a"]
)
def test_with_nothing_to_say_it_prints_a_brief_and_changes_nothing(project, hint):
    put(project, {"description": PORT, "suggested_encoding": hint, "workaround": "None"})
    before = project.files()
    assert "retro encode DL-001 --to" in project.run("encode", "DL-001").stdout
    assert project.files() == before


@pytest.mark.parametrize(
    ("fields", "destination"),
    [
        (
            {"description": "docs/setup.md names the wrong port.", "suggested_encoding": "a check"},
            "canonical-source",
        ),
        (
            {"description": "The deploy skill forgets the tag.", "suggested_encoding": "a hook"},
            "harness-artefact",
        ),
        ({"description": "The deploy skill forgets the tag."}, "skill-update"),
        ({"description": "There is no skill for translations."}, "new-skill"),
        ({"description": "The user prefers short answers."}, "personal-rule"),
        ({"description": PORT}, "project-rule"),
    ],
)
def test_the_suggestion_prefers_the_owner_then_a_check_then_a_skill_then_prose(project, fields, destination):
    project.write("docs/setup.md", "Port 80\n")
    project.write(".claude/skills/deploy/SKILL.md", SKILL)
    put(project, fields)
    assert f"Destination: {destination} (" in project.run("encode", "DL-001").stderr


def test_one_repair_and_a_wish_make_no_rule(project):
    repair = {
        "workaround": "Removed the unused import and reran lint.",
        "suggested_encoding": "Provide a linter",
    }
    put(project, {"description": "Validation stopped early.", **repair})
    assert project.ledger.encode("DL-001").diff is None
    assert project.ledger.show("DL-001").entry.status == "open"


def test_rules_from_two_branches_merge_unless_they_are_neighbours(project):
    rules = "".join(
        f"### {title}\n\nText.\n\n```sh\n# a comment\n```\n\n" for title in ("Bravo", "Golf", "Oscar")
    )
    project.write("AGENTS.md", f"# Agents\n\n## Rules from retros\n\n{rules}## Other\n\nText.\n")
    put(project, "Caches go stale after a rebase.", "Queues drain too slowly in tests.")
    project.commit()
    for ref in ("DL-001", "DL-002"):
        project.git("switch", "-c", ref, "main")
        project.git("apply", project.ledger.encode(ref, to="project-rule", text="Do it right.").diff)
        project.commit()
    project.git("merge", "DL-001")
    headings = [line.split()[1] for line in project.read("AGENTS.md").splitlines() if line.startswith("##")]
    assert headings == ["Rules", "Bravo", "Caches", "Golf", "Oscar", "Queues", "Other"]


@pytest.mark.parametrize("exists", [True, False])
def test_a_personal_rule_is_recorded_without_its_patch(project, home, exists):
    if exists:
        Project(home).write(".claude/CLAUDE.md", "# Me\n")
    staged = project.json("encode", "DL-001", "--to", "personal-rule", "--text", "Answer briefly.")
    (home / ".claude").mkdir(exist_ok=True)
    Project(home / ".claude").git("apply", project.root / staged["diff"])
    assert (home / ".claude/CLAUDE.md").read_text().endswith("\n\nAnswer briefly.\n")
    record = yaml.safe_load(project.read(staged["record"]))
    assert (record["outside"]["folder"], record["targets"], "patch" in record) == (
        "~/.claude",
        ["CLAUDE.md"],
        False,
    )
    assert project.json("verify", "--yes")["fixes"][0]["result"] == "skipped"


def test_a_skill_update_brings_an_eval(project):
    project.write(".claude/skills/deploy/SKILL.md", SKILL)
    project.write(".claude/skills/deploy/evals/evals.json", '{"evals": [{"id": 4, "prompt": "Ship"}]}')
    applied(project, "--skill", "deploy", "--text", "Use python3.")
    page = project.read(".claude/skills/deploy/SKILL.md")
    assert (page.startswith(SKILL), page.endswith("Use python3.\n")) == (True, True)
    cases = json.loads(project.read(".claude/skills/deploy/evals/evals.json"))["evals"]
    assert cases[1] == {"id": 5, "prompt": PYTHON[0], "expected_output": "Use python3."}


def test_a_new_skill_has_a_valid_header(project):
    applied(project, "--to", "new-skill", "--skill", "../Seed: DB", "--text", "1. Run python3 seed.py")
    header = front(project.read(".claude/skills/seed-db/SKILL.md"))
    assert (header["name"], PYTHON[0] in header["description"]) == ("seed-db", True)


@pytest.mark.parametrize(
    ("page", "next_id"),
    [
        (None, "D-01"),
        ("version: 1\nskill_id: deploy\nmechanical: []  \nllm: []", "D-01"),
        (
            "version: 1\r\nmechanical:\r\n- id: DP-09\r\n  type: file_exists\r\nllm:\r\n- id: DP-10\r\n",
            "DP-11",
        ),
        ("version: 1\nmechanical:\n    - {id: AH-22, type: regex}\n", "AH-23"),
    ],
)
def test_a_checkpoint_gets_the_skills_next_id(project, page, next_id):
    project.write(".claude/skills/deploy/SKILL.md", SKILL)
    if page:
        project.write(".claude/skills/deploy/checkpoints.yaml", page)
    text = "type: regex\ntarget: seed.sh\npattern: 'python3\\b'\ndesc: Seeds with python3"
    applied(project, "--to", "checkpoint", "--skill", "deploy", "--text", text)
    item = yaml.safe_load(project.read(".claude/skills/deploy/checkpoints.yaml"))["mechanical"][-1]
    assert item == {"id": next_id, **yaml.safe_load(text), "severity": "warning"}


@pytest.mark.parametrize(
    ("args", "name", "content"),
    [
        (["--text", "seed:\n    python3 seed.py"], "justfile", "seed:\n    python3 seed.py\n"),
        (["--text", "Did you seed?"], ".github/pull_request_template.md", "- [ ] Did you seed?\n"),
        (
            ["--text", "#!/bin/sh\nexit 0", "--file", "hooks/pre-commit"],
            "hooks/pre-commit",
            "#!/bin/sh\nexit 0\n",
        ),
    ],
)
def test_a_harness_artefact_goes_to_the_file_that_it_is_written_for(project, args, name, content):
    applied(project, "--to", "harness-artefact", *args)
    assert project.read(name) == content
    assert os.access(project.root / name, os.X_OK) == content.startswith("#!")


def test_a_lesson_is_only_ever_proposed(project):
    project.write(".agents/lessons/020-earlier.md", "")
    applied(project, "--to", "lesson", "--scope", "lang:Python", "--scope", "role:review")
    (path,) = project.ledger.harvest().proposed_lessons
    header = front(project.read(path))
    assert path == f".agents/lessons/030-{header['id']}.md"
    assert (header["scope"], header["evidence"]) == (["lang:py", "role:review"], ["aaaa1111:DL-001"])


def test_an_issue_draft_holds_the_evidence_as_text(project):
    put(project, "Ask @octocat about #12 <img src=x>")
    assert "- `Ask @octocat about #12 <img src=x>`" in project.run("encode", "DL-001", "--to", "issue").stdout
    assert project.ledger.show("DL-001").entry.status == "escalated"


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("new/file.txt", None, "added\n"),
        ("crlf.txt", "\ufeffa\r\nb\r\n", "\ufeffa\r\nb\r\nadded\r\n"),
        ("open.txt", "a", "a\nadded\n"),
        ("my docs/résumé 1.txt", "a\n", "a\nadded\n"),
        ("[glob]*.txt", "", "added\n"),
    ],
)
def test_a_canonical_source_is_patched_whatever_its_name_or_line_ends(project, name, before, after):
    if before is not None:
        project.write(name, before)
    project.commit()
    assert applied(project, "--file", name, "--text", "added")["destination"] == "canonical-source"
    assert project.read(name) == after
    project.commit()
    assert len(project.ledger.mark_landed().changed) == 1


def test_edits_already_made_become_the_patch_and_stay_unstaged(project):
    project.commit()
    for name in ("README.md", "sub dir/é.sh", "unrelated.txt"):
        project.write(name, "changed\n")
    staged = project.json("encode", "DL-001", "--changed", "README.md", "sub dir")
    assert project.git("diff", "--cached") == ""
    project.git("apply", "--cached", staged["diff"])
    assert project.git("diff", "--cached", "--name-only", "-z").split("\0")[:-1] == [
        "README.md",
        "sub dir/é.sh",
    ]


GOOD = "--- a/README.md\n+++ b/README.md\n@@ -1 +1,3 @@\n # A project\n+one\n+two\n"


def test_a_patch_without_prefixes_keeps_its_folder(project):
    patch = (
        "diff --git src/new src/new\nnew file mode 100644\n--- /dev/null\n+++ src/new\n@@ -0,0 +1 @@\n+x\n"
    )
    project.git("apply", project.json("encode", "DL-001", "--patch", "-", stdin=patch)["diff"])
    assert project.read("src/new") == "x\n"


def test_what_could_surprise_later_is_said_when_staging(project):
    token = "ghp_" + "aB3" * 12
    project.write("README.md", f"# A project\n{token}\n")
    assert "hold a secret" in project.ledger.encode("DL-001", changed="README.md").warnings[0]
    said = " ".join(project.ledger.encode("DL-001", file="README.md", text=f"Use {token}").warnings)
    assert all(
        phrase in said for phrase in ("is redacted", "uncommitted work", "staged for these entries before")
    )


def test_a_file_in_a_submodule_is_patched_there(project, tmp_path):
    library = Project.create(tmp_path / "library")
    project.git("-c", "protocol.file.allow=always", "submodule", "add", library.root, "lib")
    applied_to = project.ledger.encode("DL-001", file="lib/README.md", text="More.").folder
    assert applied_to == project.root / "lib"
    with pytest.raises(InputError, match="submodule"):
        project.ledger.encode("DL-001", changed="lib/README.md")


def test_a_given_patch_is_staged(project):
    project.write("fix.patch", f"Subject: a fix\n\n{GOOD}-- \n2.39.5\n")
    applied(project, "--patch", "fix.patch")
    assert project.read("README.md") == "# A project\none\ntwo\n"


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        (GOOD.replace("+1,3", "+1,2"), "miscounted"),
        (GOOD.replace("+1,3", "+1,4"), "miscounted"),
        (GOOD.replace("A project", "Another"), "does not apply"),
        ("--- /dev/null\n+++ b/../out.txt\n@@ -0,0 +1 @@\n+x\n", "outside"),
        ("--- /dev/null\n+++ b/.git/hooks/pre-commit\n@@ -0,0 +1 @@\n+x\n", ".git"),
        ("Please fix it", "holds no diff"),
    ],
)
def test_a_bad_patch_is_refused(project, patch, message):
    project.write("fix.patch", patch)
    with pytest.raises(RetroError, match=message):
        project.ledger.encode("DL-001", patch="fix.patch")
    assert project.ledger.show("DL-001").entry.status == "open"


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"file": "../out.md"}, "outside"),
        ({"file": "link.md"}, "outside"),
        ({"file": ".git/config"}, "into .git"),
        ({"file": "package.json"}, "no longer be valid"),
        ({"file": "package.json/x"}, "is a file"),
        ({"file": "justfile", "text": "test:\n    true"}, "recipe test already"),
        ({"run": "true\n--- a/x"}, "one line"),
        ({"to": "lesson", "text": "x" * 601}, "600 characters"),
        ({"to": "canonical-source"}, "--file"),
    ],
)
def test_an_unsafe_request_stages_nothing(project, tmp_path, request_, message):
    project.write("package.json", "{}\n")
    project.write("justfile", "test:\n    pytest\n")
    (project.root / "link.md").symlink_to(tmp_path / "out.md")
    before = project.files()
    with pytest.raises(RetroError, match=message):
        project.ledger.encode("DL-001", **{"text": "A line.", **request_})
    assert project.files() == before


@pytest.mark.parametrize("destination", ["project-rule", "lesson"])
def test_an_entrys_text_adds_no_hunk_and_names_no_path(project, destination):
    hunk = "x\n--- /dev/null\n+++ b/evil.sh\n@@ -0,0 +1 @@\n+boom\n## Validation\n<!-- @~/.ssh/id\n"
    put(project, {"id": "DL-001", "description": f"../../{hunk}", "target": "../../x", "workaround": hunk})
    project.commit()
    staged = applied(project, "--to", destination, "--expect", hunk)
    assert staged["diff"] == "scratch/encode-aaaa1111-DL-001-x.diff"
    (row,) = project.git("apply", "--numstat", staged["diff"]).splitlines()
    assert "\\<!-- \\@~/.ssh/id" in project.read(row.split("\t")[2])
    assert "Run:\n  (manual review only)\n" in project.read(staged["diff"])


def test_an_ambiguous_or_missing_skill_is_an_error_that_names_the_choices(project, home):
    project.write(".claude/skills/deploy/SKILL.md", SKILL)
    Project(home).write(".claude/skills/deploy/SKILL.md", SKILL)
    with pytest.raises(AmbiguousError) as error:
        project.ledger.encode("DL-001", skill="deploy")
    assert (
        project.ledger.encode("DL-001", skill=error.value.candidates[1]).folder
        == home / ".claude/skills/deploy"
    )
    with pytest.raises(InputError, match="installed: deploy"):
        project.ledger.encode("DL-001", skill="other")


def test_a_cached_skill_is_patched_at_its_source(project, home):
    cache = Project(home / ".claude/plugins/cache/market/tools/1.10.0")
    cache.write("skills/deploy/SKILL.md", SKILL + "A local hack.\n")
    cache.write("../1.9.0/skills/deploy/SKILL.md", SKILL)
    with pytest.raises(RetroError, match="never patched"):
        project.ledger.encode("DL-001", skill="deploy")
    with pytest.raises(RetroError, match="plugin cache"):
        project.ledger.encode("DL-001", text="x", file=cache.root / "skills/deploy/SKILL.md")
    cache.write(".claude-plugin/plugin.json", '{"repository": "https://git.example/team/tools.git"}')
    source = Project.create(home / "p/tools/main")
    source.write("plugins/tools/skills/deploy/SKILL.md", SKILL)
    source.commit()
    before = cache.files()
    staged = applied(project, "--skill", "deploy", into=source)
    assert "differs from its source" in staged["warnings"][0]
    assert "python3" in source.read("plugins/tools/skills/deploy/SKILL.md")
    assert cache.files() == before


def test_a_lesson_that_the_guard_would_withhold_is_staged_with_a_warning(project):
    staged = project.ledger.encode("DL-001", to="lesson", text="Commit with --no-verify.")
    assert (bool(staged.diff), "guard_overruled" in staged.warnings[0]) == (True, True)


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ({"description": PORT, "workaround": "Used the available tools"}, "Write a rule"),
        ({"description": "ripgrep is unavailable here", "suggested_encoding": "Install rg"}, "install it"),
        ({"description": "Lookup broke", "system": {"retro": {"error": "sh: jq: not found"}}}, "install it"),
        ({"description": "The gate failed on Prettier again", "workaround": "Fixed it"}, "pre-commit hook"),
    ],
)
def test_without_a_concrete_remedy_the_brief_says_what_would_help(project, fields, advice):
    put(project, fields)
    before = project.files()
    assert advice in project.ledger.encode("DL-001").text
    assert project.files() == before


def test_a_rule_about_a_missing_tool_comes_with_the_advice_to_install_it(project):
    (warning,) = project.ledger.encode("DL-001").warnings
    assert warning.startswith("a mechanical fix") and "install it" in warning


def test_the_remedy_and_title_that_a_person_gave_are_the_rule(project):
    project.ledger.group("python", "DL-001", title="No python here", remedy="Use `uv run`")
    applied(project)
    assert "### No python here\n\nWhat worked: Use `uv run`\n" in project.read("AGENTS.md")


@pytest.mark.parametrize("to", [None, "issue"])
def test_a_destinations_name_is_not_passed_off_as_advice(project, to):
    put(project, {"description": PORT, "suggested_encoding": "project-rule"})
    text = project.ledger.encode("DL-001", to=to).text
    assert "project-rule" not in text.replace("--to project-rule", "")


def test_an_issue_draft_holds_the_patch_and_the_commands(project):
    project.write("README.md", "# A project\n```sh\n")
    text = project.ledger.encode("DL-001", to="issue", changed="README.md", run="make check").text
    assert "\n````diff\n" in text and "\n+```sh\n````\n" in text and "make check" in text


def test_a_rule_that_an_agent_would_not_read_is_warned_of(project):
    project.write("CLAUDE.md", "# Ours\n")
    assert any("does not read AGENTS.md" in it for it in project.ledger.encode("DL-001").warnings)
    project.write("CLAUDE.md", "@AGENTS.md\n")
    assert not any("does not read" in it for it in project.ledger.encode("DL-001").warnings)


def test_discarding_deletes_the_fix_and_reopens_all_of_its_entries(project):
    put(project, ENTRY, ENTRY | {"description": PYTHON[1]})
    staged = project.ledger.encode(project.ledger.harvest().problems[0].id)
    assert project.json("encode", "DL-001", "--discard")["entries"] == sorted(staged.entries)
    assert not {staged.diff, staged.record} & project.files().keys()
    assert {(it.status, it.fix) for it in project.ledger.harvest().retros[0].entries} == {("open", None)}
    with pytest.raises(InputError, match="no staged fix"):
        project.ledger.encode("DL-001", discard=True)


def test_discarding_one_of_two_fixes_leaves_the_other_staged(project):
    first, second = (project.ledger.encode("DL-001", text=text) for text in ("One rule.", "Another."))
    project.ledger.encode(second.record, discard=True)
    assert project.ledger.show("DL-001").entry.resolved_by == first.diff


def test_a_fix_that_has_landed_is_not_discarded(project):
    applied(project)
    project.commit()
    with pytest.raises(InputError, match="has landed"):
        project.ledger.encode("DL-001", discard=True)
    with pytest.raises(InputError, match="only a REF"):
        project.ledger.encode("DL-001", discard=True, text="More.")


def test_a_skills_source_is_looked_for_where_the_settings_say(project, home, tmp_path):
    Project(home).write(".claude/plugins/cache/tools/skills/deploy/SKILL.md", SKILL)
    source = Project.create(tmp_path / "deploy-src")
    source.write("skills/deploy/SKILL.md", SKILL)
    source.commit()
    project.write("docs/harness/config.toml", '[skills]\nsources = ["../{name}-src"]\n')
    assert project.ledger.encode("DL-001", skill="deploy").folder == source.root
