import json

import pytest

from retro_ledger.agents.loading import Blob, load, read
from retro_ledger.agents.readers import source
from retro_ledger.errors import FormatError, RetroError

from transcripts import session, write_document


def test_a_bad_line_is_counted_and_the_lines_after_it_keep_their_numbers(tmp_path):
    path = session().missing().write(tmp_path / "s.jsonl")
    first, *rest = path.read_bytes().splitlines(keepends=True)
    bad = [b"{}{}\n", b"\xff\xfe\n", b"[1]\n", b'{"x":' + b"[" * 100_000 + b"\n"]
    path.write_bytes(b"".join([bad[0], first, *bad[1:], b"\n", *rest, b'{"type": "us']))
    (run,), warnings = load([path])
    assert (run.bad_lines, run.steps[1].result_line) == ([1, 3, 4, 5, 9], 8)
    assert warnings[0] == f"{path}: passed over 5 bad lines, first at line 1"


def test_a_bom_crlf_and_half_an_emoji_read_like_a_clean_file(tmp_path):
    path = session(prompt="cut \ud83d and \\ud83d 😀").write(tmp_path / "s.jsonl")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    (run,), warnings = load([path])
    assert (run.steps[0].text, warnings) == ("cut \ufffd and \\ud83d 😀", [])


def test_a_line_past_the_limit_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_LINE_BYTES", 1000)
    (run,), _ = load([session().user("x" * 5000).user("last").write(tmp_path / "s.jsonl")])
    assert (run.bad_lines, run.steps[-1].line) == ([2], 3)


@pytest.mark.parametrize(
    "content", ["", "# Notes\n", '{"name": "package"}', '{"a": ' * 100_000], ids=range(4)
)
def test_an_unknown_format_names_the_known_ones(tmp_path, content):
    (tmp_path / "x.jsonl").write_text(content)
    with pytest.raises(FormatError, match=r"Claude Code, Codex, .* Cursor, .* OpenCode and Pi"):
        load([tmp_path / "x.jsonl"])


def test_a_document_of_the_wrong_shape_says_where(tmp_path):
    with pytest.raises(FormatError, match=r"\$\.items\[0\]"):
        load([write_document(tmp_path / "notes.json", {"items": ["text"]})])


def test_a_folder_skips_other_files_but_must_hold_a_run(tmp_path):
    write_document(tmp_path / "package.json", {"name": "x"})
    with pytest.raises(RetroError, match="holds no run"):
        load([tmp_path])
    path = session().write(tmp_path / "deep/s.jsonl")
    runs, warnings = load([tmp_path, path])
    assert (len(runs), warnings) == (1, [f"skipped {tmp_path / 'package.json'}: not a known format"])


def test_a_blob_reads_like_a_file_and_keeps_its_name(tmp_path):
    path = session().missing().write(tmp_path / "s.jsonl")
    run = read(Blob("refs/x:0/full.jsonl", path.read_bytes))
    assert (run.path, run.steps) == ("refs/x:0/full.jsonl", read(path).steps)


def records(path):
    for line in path.read_text(encoding="utf-8").split("\n"):
        try:
            yield json.loads(line)
        except ValueError:
            continue


def count_claude(path):
    last = {
        record["message"]["id"]: record["message"]["usage"]
        for record in records(path)
        if record["type"] == "assistant"
    }
    names = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    return sum(usage.get(name, 0) for usage in last.values() for name in names)


def count_codex(path):
    header, *rest = records(path)
    totals = [
        (record["timestamp"], record["payload"]["info"]["total_token_usage"]["total_tokens"])
        for record in rest
        if record["payload"].get("info")
    ]
    forked = "forked_from_id" in header["payload"]
    replayed = [total for time, total in totals if forked and time[:19] == header["timestamp"][:19]]
    return max((total for _, total in totals), default=0) - max(replayed, default=0)


def count_copilot(path):
    events = [record["data"] for record in records(path)]
    sums = [model["usage"] for data in events for model in data.get("modelMetrics", {}).values()]
    if sums:
        return sum(usage["inputTokens"] + usage["outputTokens"] for usage in sums)
    return sum(data.get("outputTokens", 0) for data in events)


def count_pi(path):
    usages = [record.get("message", record).get("usage", {}) for record in records(path)]
    return sum(
        usage.get(name, 0) for usage in usages for name in ("input", "output", "cacheRead", "cacheWrite")
    )


def count_document(path):
    messages = json.loads(path.read_bytes())["messages"]
    return sum((message.get("info", message).get("tokens") or {}).get("total", 0) for message in messages)


COUNTS = {"claude-code": count_claude, "codex": count_codex, "copilot-cli": count_copilot, "pi": count_pi}


def test_every_public_transcript_is_read_and_its_tokens_match_a_plain_count(corpus):
    folder = corpus / "transcripts"
    paths = [path for path in folder.rglob("*.json*") if not path.name.endswith(".meta.json")]
    assert paths
    for path in paths:
        agent = path.relative_to(folder).parts[0]
        (run,), _ = load([path])
        spent = sum(count or 0 for request in run.requests for count in request.tokens)
        assert (run.agent, spent) == (agent, COUNTS.get(agent, count_document)(path)), path
        assert len(run.bad_lines) <= 1, path
