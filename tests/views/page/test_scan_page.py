"""The page that a lead sends round."""

import json
import re
import tarfile
from html import unescape

from sample_ledgers import HOSTILE
from transcripts import Claude, write_lines


def text(markup):
    return unescape(re.sub(r"<[^>]+>", "", re.sub(r"</?code>", "`", markup)))


def examples(page):
    """Each one's command, error, file and line."""
    entry = r'<pre[^>]*>(.*?)</pre>\s*(?:<p class="description"[^>]*>(.*?)</p>)?\s*<p[^>]*>(.*?):(\d+)</p>'
    return [tuple(map(unescape, found)) for found in re.findall(entry, page)]


def history(folder, extra=""):
    for number, (script, program) in enumerate(
        [("seed", "hk"), ("lint", "shfmt"), ("docs", "hk"), ("x", "shfmt")]
    ):
        session = Claude(f"s{number}", cwd="/srv/shop").user("Carry on")
        session.bash(f"{program} {script}.sh{extra}", f"bash: {program}: command not found", exit=127)
        session.bash(f"mise x -- {program} {script}.sh{extra}", "done")
        if number < 2:
            session.bash("python a.py", "bash: python: command not found", exit=127)
        write_lines(folder / f"s{number}.jsonl", session.records)
    return folder


def test_it_shows_the_terminals_list_with_costs_and_commands_that_work(project, tmp_path):
    folder = history(tmp_path / "sessions")
    page = project.run("scan", folder, "--format", "html").stdout
    problems = project.json("scan", folder)["problems"]
    assert len(problems) == 2
    assert [text(it) for it in re.findall(r"<h3[^>]*>(.*?)</h3>", page)] == [it["title"] for it in problems]
    assert "<title>Retro scan of shop," in page
    assert f"{problems[0]['cost']['calls']} calls" in page
    (key, _) = re.findall(r"retro fix --only ([\w-]+)", page)
    assert key == problems[0]["key"]
    assert [(command.split()[0], error.split(": ")[1]) for command, error, *_ in examples(page)] == [
        (program, program) for program in ("shfmt", "hk", "shfmt", "hk", "python", "python")
    ]


def test_a_transcripts_text_stays_text(project, tmp_path):
    page = project.run(
        "scan", history(tmp_path / "s", f" {json.dumps(HOSTILE[0])}"), "--format", "html"
    ).stdout
    assert "&lt;script&gt;" in page
    assert not re.search("<script|<img", page)


def test_every_example_of_a_real_history_is_in_the_place_that_it_cites(project, corpus, tmp_path):
    with tarfile.open(corpus / "histories/mise.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            project.write(member.name, archive.extractfile(member).read())
    found = examples(project.run("scan", "mise", "--format", "html").stdout)
    assert len(found) > 40
    for command, error, name, line in found:
        (path,) = project.root.rglob(name)
        records = path.read_text(encoding="utf-8").split("\n")
        cited = records[int(line) - 1]
        call = re.search(r'"call_id": ?"(\w+)"', cited)[1]
        asked = [next(it for it in records if call in it)]
        if not re.search(r'"?cmd\\?"?: ?', asked[0]):
            # Codex polls a long command, so an earlier call has started it.
            asked = [it for it in records[: int(line)] if "exec_command" in it]
        assert set(words(error)) <= set(words(cited)), (name, line)
        # A script of several calls stands under that word.
        assert command == "script" or any(set(words(command)) <= set(words(it)) for it in asked), (name, line)


def words(quoted):
    """Without JSON's escapes, masks, and a word that was cut short."""
    return re.findall(r"[A-Za-z]{2,}", re.sub(r"\\u001b\[[\d;]*m|\\[nrt]|\[[A-Z]+\]|\S*…", " ", quoted))
