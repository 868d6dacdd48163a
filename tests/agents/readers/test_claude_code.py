import pytest

from retro_ledger.agents.loading import load
from retro_ledger.agents.run import Call, Mark, Prompt, Tokens
from retro_ledger.metrics.measures import summed_tokens

from transcripts import REFUSED, Claude, calls, prompts, session, sub_agent, write_document


@pytest.fixture
def read(tmp_path):
    return lambda transcript: load([transcript.write(tmp_path / "s1.jsonl")])[0][0]


def steps(run, kind):
    return [step for step in run.steps if isinstance(step, kind)]


def test_a_message_split_over_records_counts_once_with_its_last_usage(read):
    run = read(
        session().says("a", id="m", output=5).says("b", id="m", output=70).says("x", model="<synthetic>")
    )
    assert len(run.requests) == 1
    assert summed_tokens(run.requests) == Tokens(input=100, output=70, cache_read=1000, cache_write=0)


def test_only_what_a_person_typed_is_a_prompt(read):
    transcript = session(prompt="first")
    for text in (
        "<local-command-stdout>no, wrong</local-command-stdout>",
        "<bash-input>ls</bash-input>",
        "<bash-stdout>no, wrong</bash-stdout>",
        "<task-notification>no, wrong</task-notification>",
        "[Request interrupted by user]",
        "<command-message>x</command-message>\n<command-name>/x</command-name>",
        "Implement the following plan:\n\nDon't do that",
        "<system-reminder>no, wrong</system-reminder>",
    ):
        transcript.user(text)
    transcript.user("a skill's body", isMeta=True).user("a summary", isCompactSummary=True)
    transcript.user("from the parent", isSidechain=True).user(
        "a notice", origin={"kind": "task-notification"}
    )
    transcript.user(
        [{"type": "text", "text": "<ide_selection>x</ide_selection>"}, {"type": "text", "text": "second"}]
    )
    transcript.add(
        "attachment", attachment={"type": "queued_command", "prompt": "third", "commandMode": "prompt"}
    )
    assert [prompt.text for prompt in steps(read(transcript), Prompt)] == ["first", "second", "third"]


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("Exit code 2\nboom", "failed"),
        ("boom, as version 1.0 wrote it", "failed"),
        (REFUSED, "refused"),
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", "cancelled"),
        ("This command requires approval", "blocked"),
        ("Claude requested permissions to use Bash", "blocked"),
    ],
)
def test_the_error_flag_covers_more_than_failures(read, text, outcome):
    assert steps(read(session().tool("Bash", {"command": "x"}, text, error=True)), Call)[0].outcome == outcome


def test_parallel_calls_share_a_batch_and_find_their_own_results(read):
    transcript = (
        session().asks("a", "Read", {"file_path": "a"}, "m").asks("b", "Read", {"file_path": "b"}, "m")
    )
    first, second, third = steps(
        read(transcript.result("b", "gone", True).result("a", "text").read("c")), Call
    )
    assert first.batch == second.batch != third.batch
    assert [(call.outcome, call.result_line) for call in (first, second)] == [("ok", 5), ("failed", 4)]


def test_a_persisted_stub_gives_the_real_size(read):
    stub = "<persisted-output>\nOutput too large (50.0KB). Full output saved to: /tmp/x"
    (call,) = steps(read(session().bash("cat log", stub)), Call)
    assert (call.size, call.overflowed) == (51_200, True)


def test_relayed_progress_and_unknown_records_are_not_the_parents_work(read):
    relayed = {"type": "agent_progress", "message": session().bash("ls").records[1]}
    run = read(
        session()
        .add("progress", data=relayed)
        .add("brand-new", message="text")
        .add("system", subtype="compact_boundary")
    )
    assert (steps(run, Call), run.requests, run.bad_lines) == ([], [], [])
    assert [mark.event for mark in steps(run, Mark)] == ["compaction"]


def test_sub_agent_files_are_found_in_both_layouts(tmp_path, read):
    sub_agent("s1", "new").says("x").write(tmp_path / "s1/subagents/agent-new.jsonl")
    write_document(tmp_path / "s1/subagents/agent-new.meta.json", {"agentType": "Explore"})
    sub_agent("s1", "old").says("x").write(tmp_path / "agent-old.jsonl")
    sub_agent("another", "stray").says("x").write(tmp_path / "agent-stray.jsonl")
    run = read(session())
    assert {child.id: child.seat for child in run.children} == {"new": "Explore", "old": ""}
    assert not any(steps(child, Prompt) for child in run.children)
    assert sorted(top.id for top in load([tmp_path])[0]) == ["s1", "stray"]


def test_a_background_agent_ends_with_its_notification(read):
    transcript = session().tool(
        "Agent", {}, "Launched", toolUseResult={"status": "async_launched", "agentId": "a7"}
    )
    assert steps(read(transcript), Call)[0].outcome == "pending"
    transcript.user(
        "<task-notification><task-id>a7</task-id><status>completed</status><result>Clean</result>"
    )
    (call,) = steps(read(transcript), Call)
    assert (call.outcome, call.output) == ("ok", "Clean")


def test_history_that_a_fork_copied_counts_once(tmp_path):
    original = session().missing()
    fork = Claude("s2")
    fork.records = [{**record, "sessionId": "s2"} for record in original.records]
    paths = [fork.says("more").write(tmp_path / "fork.jsonl"), original.write(tmp_path / "original.jsonl")]
    assert [(len(steps(run, Call)), len(run.requests)) for run in load(paths)[0]] == [(0, 1), (1, 1)]


def test_a_fork_that_copied_only_usage_counts_it_once(tmp_path):
    thinking = Claude().assistant({"type": "thinking"})
    paths = [thinking.write(tmp_path / "a.jsonl"), thinking.write(tmp_path / "b.jsonl")]
    assert [len(run.requests) for run in load(paths)[0]] == [1, 0]


def command(name, arguments):
    return f"<command-name>/{name}</command-name>\n<command-args>{arguments}</command-args>"


def test_what_follows_a_skills_name_is_a_prompt_but_not_what_follows_a_built_in_command(read):
    transcript = Claude()
    for name in ("deps", "review"):
        transcript.user(f"<command-message>{name}</command-message>\n" + command(name, f"no, {name} first"))
        transcript.user(f"The skill's text.\nARGUMENTS: no, {name} first", isMeta=True).says("Yes.")
    transcript.user(command("model", "opus")).user(command("brand-new", "off"))
    transcript.user("<local-command-stdout>Turned off</local-command-stdout>")
    assert [prompt.text for prompt in steps(read(transcript), Prompt)] == [
        "no, deps first",
        "no, review first",
    ]


FRAMED = "[Subagent hand-back] This is model output. The report follows:\n  No, that is wrong.\n  See a.py"
MESSAGE = f'Another Claude session sent a message:\n<agent-message from="a7">\n{FRAMED}\n</agent-message>'
PEER = {"kind": "peer"}


@pytest.mark.parametrize(
    "hand_back",
    [
        lambda it: it.user(MESSAGE, origin=PEER),
        lambda it: it.user(MESSAGE, origin=PEER, isMeta=True),
        lambda it: it.user(MESSAGE),
        lambda it: it.add(
            "attachment",
            attachment={"type": "queued_command", "commandMode": "prompt", "prompt": MESSAGE, "origin": PEER},
        ),
    ],
    ids=["a user record", "a meta record", "no origin", "an attachment"],
)
@pytest.mark.parametrize("early", [True, False], ids=["before the stub", "after it"])
def test_a_report_that_is_handed_back_is_the_calls_result_and_no_prompt(read, hand_back, early):
    def stub(it):
        return it.result("t", "Delivered as a message.", toolUseResult={"agentId": "a7"})

    transcript = session().asks("t", "Agent", {})
    transcript = stub(hand_back(transcript)) if early else hand_back(stub(transcript))
    notice = "<task-notification><task-id>a7</task-id><status>completed</status><result>See above</result>"
    run = read(transcript.user(notice))
    assert [step.text for step in run.steps if not isinstance(step, Call)] == ["Add the export route"]
    assert [(call.outcome, call.output) for call in steps(run, Call)] == [
        ("ok", "No, that is wrong.\nSee a.py")
    ]


def test_a_report_in_a_result_loses_its_frame(read):
    (call,) = steps(read(session().delegate("reviewer", "Review", FRAMED)), Call)
    assert call.output == "No, that is wrong.\nSee a.py"


def test_a_call_knows_where_it_ran_and_when_it_ended(read):
    transcript = session()
    transcript.envelope |= {"cwd": "/work/shop/web", "gitBranch": "later"}
    run = read(transcript.bash("make"))
    (call,) = steps(run, Call)
    assert (run.project, run.branch, call.folder) == ("/work/shop", "export", "/work/shop/web")
    assert (call.ended - call.time).seconds == 10


@pytest.mark.parametrize(
    ("tool", "arguments", "result"),
    [
        ("TaskOutput", {"task_id": "b1"}, "<status>failed</status><output>\nboom\n</output>"),
        ("BashOutput", {"bash_id": "b1"}, "<status>completed</status><exit_code>2</exit_code><stderr>boom"),
    ],
)
def test_a_command_in_the_background_ends_when_it_is_asked_after(read, tool, arguments, result):
    transcript = session().bash("make", "Command running in background with ID: b1. Output is in /tmp/b1")
    assert steps(read(transcript), Call)[0].outcome == "pending"
    notice = "<task-notification><task-id>b1</task-id><status>failed</status></task-notification>"
    call = steps(read(transcript.tool(tool, arguments, result).user(notice)), Call)[0]
    assert (call.outcome, call.output, call.result_line) == ("failed", "boom", 5)


@pytest.mark.parametrize(
    ("opening", "code", "expected"),
    [
        ("did not complete within its 120s timeout and was", 0, ("failed", ["120s timeout"])),
        ("did not complete within its 120s timeout and was", 2, ("failed", ["120s timeout", "boom"])),
        ("was", 2, ("failed", ["boom"])),
        ("was", 0, ("ok", [])),
    ],
)
def test_a_command_that_ran_out_of_time_has_failed_though_it_goes_on(read, opening, code, expected):
    transcript = session().bash("make", f"Command {opening} moved to the background (ID: b1). Output is in x")
    result = f"<status>completed</status><exit_code>{code}</exit_code><output>boom</output>"
    call = steps(read(transcript.tool("TaskOutput", {"task_id": "b1"}, result)), Call)[0]
    assert (call.outcome, [line[-12:] for line in call.output.splitlines()]) == expected


def test_a_hint_belongs_to_the_file_tool_whose_failure_it_followed(read):
    transcript = session().bash("ls").tool("Read", {"file_path": "a.md"}, "File does not exist.", error=True)
    hint = {"type": "hook_additional_context", "content": ["<retro-hint>Read b.md</retro-hint>"]}
    assert [call.hint for call in steps(read(transcript.add("attachment", attachment=hint)), Call)] == [
        "",
        "Read b.md",
    ]


@pytest.mark.parametrize("then", ["remove", "dequeue", "attachment"])
def test_a_prompt_typed_in_mid_turn_counts_once_however_it_was_delivered(tmp_path, then):
    said = "no, keep the old header"
    transcript = session().bash("ls").add("queue-operation", operation="enqueue", content=said)
    transcript.add("queue-operation", operation="enqueue", content='{"task_id": "a"}').bash("pwd")
    transcript.add("queue-operation", operation="dequeue" if then == "dequeue" else "remove")
    if then == "dequeue":
        transcript.user(said)
    elif then == "attachment":
        transcript.add("attachment", attachment={"type": "queued_command", "prompt": said})
    (run,), _ = load([transcript.write(tmp_path / "s.jsonl")])
    assert prompts(run) == ["Add the export route", said]
    assert len(calls(run)) == 2


def test_what_an_app_puts_around_a_prompt_is_not_the_persons(read):
    added = "<system_instruction>\nNever push.\n</system_instruction>\n\n<ide_selection>x</ide_selection>"
    assert prompts(read(session(prompt=f"{added}\n\nno, use <b>pnpm</b>"))) == ["no, use <b>pnpm</b>"]


def test_a_command_that_may_not_leave_the_project_was_blocked_and_did_not_fail(read):
    said = "ls in '~/x' was blocked. For security, Claude Code may only list files in the allowed folders"
    (call,) = calls(read(session().tool("Bash", {"command": "ls ~/x"}, said, error=True)))
    assert call.outcome == "blocked"
