from sessions import MISSING, errors, failed_call, fire
from transcripts import write_lines

TOKEN = "ghp_" + "a1B2" * 9


def test_a_cursor_session_gives_findings_though_its_transcript_has_no_results(project, home):
    project.ledger.init("cursor")
    records = [{"role": "user", "message": {"content": "<user_query>Seed the database</user_query>"}}]
    for command in (f"python seed.py {TOKEN}", f"python3 seed.py {TOKEN}"):
        call = {"type": "tool_use", "name": "Shell", "input": {"command": command}}
        records.append({"role": "assistant", "message": {"content": [call]}})
    failure = failed_call("cursor", f"python seed.py {TOKEN}", f"using {TOKEN}\n{MISSING}")
    assert fire(project, "failure", agent="cursor", **failure) == ""
    fire(project, "end", agent="cursor", transcript_path=write_lines(home / "s1.jsonl", records))

    (finding,) = project.ledger.pending().entries
    assert (finding.agent, finding.failure.error, errors(project)) == ("cursor", MISSING, [])
    assert "python3" in finding.workaround
    assert not any(TOKEN.encode() in data for data in project.files().values())
