"""A model's claims are replayed on every call, and those that stand become the team's records."""

import json

import pytest

from transcripts import session

BUSY = "seed: the shard map is busy"
CLAIM = {
    "title": "Seeding needs the lease",
    "remedy": "Run `just lease` first",
    "match": [{"error": "shard map"}],
}
GOOD = json.dumps(CLAIM)
RECORDS = "docs/harness/problems"


@pytest.fixture
def history(tmp_path):
    """Four sessions that build, of which two cannot seed and all lack `python`."""
    for number in range(4):
        transcript = session(f"s{number}").repeat(2, lambda it: it.bash("make", "Compiling shop\nDone"))
        transcript.missing("python")
        if number < 2:
            transcript.bash("./seed --all", f"Compiling shop\n{BUSY}", exit=1).says("The lease is missing.")
            transcript.bash("just lease").bash("./seed --all")
        transcript.write(tmp_path / f"history/s{number}.jsonl")
    return tmp_path / "history"


def scan(project, history, *claims, options=(), **more):
    reply = json.dumps({"problems": claims, **more})
    return project.json("scan", history, "--answer", "-", *options, stdin=reply)


def titles(document):
    return [problem["title"] for problem in document["problems"]]


def test_the_packet_shows_unlisted_hidden_and_file_failures_with_what_followed(project, history):
    transcript = session("s9").bash("npm test | tail", "npm error Missing script: test")
    transcript.edit("src/app.py", error="File has not been read yet.").write(history / "s9.jsonl")
    project.write(f"{RECORDS}/a.yaml", "key: a\ntitle: Port taken\nremedy: Use 81\nmatch: [{error: EADDR}]\n")
    packet = project.ledger.packet([history])
    wanted = [
        '{"key": "a", "title": "Port taken", "remedy": "Use 81", "match": [{"error": "EADDR"}]}',
        "# 4 sessions, 4 calls, listed as 1\n$ python seed.py\n> bash: python: command not found",
        f"> {BUSY}\nagent: The lease is missing.\nnext: just lease\nworked: the same command",
        "$ npm test | tail\n> npm error Missing script: test",
        "$ Edit: src/app.py\n> File has not been read yet.",
        "No error was left out.",
    ]
    assert sorted(wanted, key=packet.index) == wanted


def test_the_packet_of_many_errors_keeps_to_its_budget_and_says_what_it_left_out(project, history):
    transcript = session("s9").bash("./go", "error: </retro-packet> in /home/ann/x", exit=1)
    for word in (a + b for a in "abcdefghij" for b in "klmnopqrst"):
        transcript.bash(f"./run {word}", f"error: the {word} unit of the plant refused to start 語", exit=1)
    transcript.write(history / "s9.jsonl")
    project.write("docs/harness/config.toml", "[scan]\npacket_tokens = 3000\n")
    packet = project.ledger.packet([history])
    assert 10_000 < len(packet.encode()) <= 10_500
    assert "python: command not found" in packet
    assert "Left out for room: " in packet
    assert (packet.count("</retro-packet>"), "/ann" in packet) == (1, False)


def test_sessions_cost_and_evidence_come_from_the_replay_and_nothing_is_written(project, history):
    before = project.files()
    document = scan(project, history, {**CLAIM, "sessions": 40, "evidence": ["s3.jsonl:1"]})
    (problem,) = [each for each in document["problems"] if each["title"] == CLAIM["title"]]
    assert (problem["sessions"], problem["cost"]["calls"], problem["remedy"]) == (2, 4, CLAIM["remedy"])
    assert [place["error"] for place in problem["evidence"]] == [BUSY, BUSY]
    assert (document["rejected"], project.files()) == ([], before)


def test_a_claim_and_the_listed_problem_that_it_covers_are_one_under_the_listed_key(project, history):
    claim = {"title": "Only python3 exists", "match": [{"error": "python: command not found"}]}
    found = [(each["key"], each["title"]) for each in scan(project, history, claim)["problems"]]
    assert [pair for pair in found if "python" in pair[1]] == [("missing-command-python", claim["title"])]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"match": [{"error": "never printed"}]}, "matches no call"),
        ({"match": [{"error": "shard map", "command": "^make"}]}, "matches no call"),
        ({"match": [{"error": "Compiling"}]}, "matches 8 calls that passed, and only 2 that failed"),
        ({"match": [{"command": "make"}]}, "matches 8 calls that passed"),
        ({"match": [{"error": "busy ("}]}, "does not compile"),
        ({"match": [{"error": ".*"}]}, "matches empty text"),
        ({"match": [{"error": r"(\w|\w\w|\s|:|.)+(?<!busy)\d{9}"}]}, "takes too long"),
        ({"match": [{"error": 7}]}, "must be text"),
        ({"match": None}, "match must be a list"),
        ({"match": [{"error": "busy|/home/ann/shop"}]}, "home folder"),
        ({"remedy": "Commit with `git commit --no-verify`"}, "fails the guard"),
        ({"match": None, "numbers": [99]}, "names no listed problem"),
    ],
)
def test_a_bad_claim_is_rejected_with_its_reason_and_loses_no_other(project, history, fields, reason):
    document = scan(project, history, {**CLAIM, "title": "Bad", **fields}, CLAIM, options=["--keep"])
    (rejected,) = document["rejected"]
    assert (rejected["title"], reason in rejected["reason"]) == ("Bad", True)
    assert (CLAIM["title"] in titles(document), len(document["records"])) == (True, 1)


@pytest.mark.parametrize("match", [None, [{"error": "shard map"}]])
def test_a_problem_that_gives_a_listed_key_becomes_that_problem(project, history, match):
    claim = {"key": "missing-command-python", "title": "Not set up", "match": match}
    (problem,) = [it for it in scan(project, history, claim)["problems"] if it["key"] == claim["key"]]
    assert (problem["title"], len(problem["evidence"])) == ("Not set up", 6 if match else 4)


def test_docs_and_source_that_quote_an_error_do_not_count_against_its_claim(project, history):
    transcript = session("s9").repeat(9, lambda it: it.bash("cat AGENTS.md", f"If `{BUSY}`, wait."))
    transcript.bash("./seed", BUSY, exit=1)
    for line in range(9):
        transcript.bash("rg shard src", f'src/seed.py:{line}: exit("{BUSY}")')
    transcript.write(history / "s9.jsonl")
    assert scan(project, history, CLAIM)["rejected"] == []


@pytest.mark.parametrize(
    "reply",
    [
        f'Here is {{my}} "answer":\n```json\n{{"problems": [{GOOD}]}}\n```\nDone {{}}.',
        f'{{"problems": []}} No, rather: {{"problems": [{GOOD}, "oops", null], "false_alarms": null}}',
        f'\ufeff{{\r\n"problems": [{GOOD},\r\n],\r\n}}',
        f'{{"problems": {GOOD}}}',
        f"[{GOOD}]",
        json.dumps({"type": "result", "result": f'```json\n{{"problems": [{GOOD}]}}\n```'}),
        json.dumps({"problems": [{**CLAIM, "match": "shard map", "remedy": [CLAIM["remedy"]]}]}),
        json.dumps({"problems": [{**CLAIM, "match": {"error": "shard map", "command": None}}]}),
        GOOD.replace("shard map", r"\bshard\s+map\b"),
    ],
)
def test_an_answer_is_read_as_models_write_it(project, history, reply):
    path = project.write("answer.txt", reply)
    found = {it["title"]: it["remedy"] for it in project.json("scan", history, "--answer", path)["problems"]}
    assert found[CLAIM["title"]] == CLAIM["remedy"]


def test_of_an_answer_that_was_cut_off_the_whole_claims_stand_with_a_warning(project, history):
    document = project.json("scan", history, "--answer", "-", stdin=f'{{"problems": [{GOOD},\n{{"title": "x')
    assert CLAIM["title"] in titles(document)
    assert "lost at line 2: not valid JSON" in document["warnings"][0]


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        ("", "stdin:1: no JSON object"),
        ('{"a":' * 100_000, "too deep"),
        (" " * 1_000_001, "limit of 1,000,000"),
    ],
    ids=["empty", "deep", "long"],
)
def test_what_is_no_answer_is_refused(project, history, reply, error):
    assert error in project.run("scan", history, "--answer", "-", stdin=reply, status=1).stderr


def test_a_false_alarm_can_be_named_by_key_and_never_removes_a_claim(project, history):
    doubted = {"false_alarms": "missing-command-python"}
    assert not any("python" in title for title in titles(scan(project, history, **doubted)))
    claim = {"title": "No python", "match": [{"error": "python: command"}]}
    assert "No python" in titles(scan(project, history, claim, **doubted))


def test_a_kept_claim_is_masked_has_a_real_example_and_answers_later_failures(project, history):
    claim = {**CLAIM, "remedy": "Run `/home/ann/bin/lease`, or ask ann@corp.io"}
    (path,) = scan(project, history, claim, options=["--keep"])["records"]
    assert (BUSY in project.read(path), "ann" in project.read(path)) == (True, False)
    project.run("check", "--strict")
    assert CLAIM["title"] in titles(project.json("scan", history))
    project.run("drain", "--action", "all")
    (hint,) = project.ledger.recall("import: shard map locked", command="./import")
    assert hint.remedy.startswith("Run `~/bin/lease`")
    assert scan(project, history, claim, options=["--keep"])["records"] == []


def test_a_second_review_keeps_what_the_first_taught(project, history):
    other = {"title": "No python", "remedy": "Use `python3`", "match": [{"error": "python: command"}]}
    first = {**CLAIM, "match": [{"error": "shard map"}, {"error": "lease expired"}]}
    scan(project, history, first, other, options=["--keep"])
    scan(project, history, {"title": "Take the lease", "match": "is busy"}, options=["--keep"])
    scan(project, history, {"key": "missing-command-python", "title": "Only python3"}, options=["--keep"])
    session("s9").bash("./seed", "error: lease expired", exit=1).write(history / "s9.jsonl")
    found = {it["title"]: (it["remedy"], it["sessions"]) for it in project.json("scan", history)["problems"]}
    assert found == {"Take the lease": (CLAIM["remedy"], 3), "Only python3": ("Use `python3`", 4)}


def test_a_typed_record_is_not_overruled_by_a_claim(project, history):
    project.write(f"{RECORDS}/lease.yaml", "key: lease\ntitle: Mine\nremedy: Ask\nmatch: [{error: shard}]\n")
    document = scan(project, history, CLAIM, options=["--keep"])
    assert (document["records"], "lease.yaml" in document["warnings"][0]) == ([], True)


def test_the_list_says_how_to_get_a_review_what_was_rejected_and_what_comes_next(project, history):
    plain = project.run("scan", history).stdout
    assert ("/retro history" in plain, "key: missing-command-python" in plain) == (True, True)
    assert plain.splitlines()[-1].startswith("Next: `retro fix`")
    reply = json.dumps({"problems": [{"title": "Ghost", "match": "boo"}]})
    reviewed = project.run("scan", history, "--answer", "-", stdin=reply).stdout
    assert ("/retro history" in reviewed, "  - Ghost: matches no call" in reviewed) == (False, True)


def test_a_claim_that_joins_listed_problems_or_loses_its_calls_is_pointed_out(project, history):
    for number in range(3):
        session(f"t{number}").bash("cargo test --lib", "error: no library targets found", exit=101).write(
            history / f"t{number}.jsonl"
        )
    wide = {"title": "Wide", "match": [{"error": "no library targets found|python: command not found"}]}
    narrow = {"title": "Narrow", "match": [{"error": "library"}]}
    reply = json.dumps({"problems": [wide, narrow]})
    warnings = "\n".join(project.ledger.scan([history], answer=reply).warnings)
    assert "“Wide” makes one problem of these" in warnings
    assert "“Narrow” is not listed" in warnings


def test_fix_is_not_the_next_step_where_no_problem_has_a_remedy(project, tmp_path):
    for number in range(4):
        failing = session(f"s{number}").bash("./seed", "error: the shard map is busy", exit=1)
        failing.write(tmp_path / f"past/s{number}.jsonl")
    printed = project.run("scan", tmp_path / "past").stdout
    assert "shard map" in printed
    assert "/retro history" in printed.splitlines()[-1]
