"""Sessions that start and end, as hooks see them."""

import json
import os
import re
import sysconfig

from transcripts import Claude, write_lines

#: No test depends on how fast the machine is.
UNHURRIED = {"RETRO_HOOK_SECONDS": "100"}
MISSING = "bash: python: command not found"


def with_retro():
    """An environment in which the installed `retro` is on the PATH."""
    return {
        **os.environ,
        **UNHURRIED,
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
    }


def dashed(folder):
    """The name of the folder in which Claude Code keeps the sessions that begin in this one."""
    return re.sub(r"[^A-Za-z0-9]", "-", str(folder))


def lesson(project, name="cents", body="Money is in whole cents.", scope="repo", more=""):
    header = f"id: {name}\nscope: [{scope}]\nevidence: a review\nstatus: approved\nversion: 1\n{more}"
    project.write(f".agents/lessons/{name}.md", f"---\n{header}created: 2026-09-01\n---\n{body}\n")


def rough_session(folder, name="s1"):
    """A Claude Code transcript with one strong finding."""
    session = Claude(name).user("Run the seed script")
    for script in ("seed", "check", "report"):
        session.bash(f"python {script}.py", MISSING, exit=127).bash(f"python3 {script}.py", "ok")
    return write_lines(folder / f"{name}.jsonl", session.records)


def known_problem(project):
    """A saved retro that says what to do when `python` is missing."""
    from retro_ledger import Observation

    failure = {"command": "python seed.py", "error": MISSING, "workaround": "Use python3"}
    project.ledger.observe(Observation(description="Only python3 exists", **failure), agent="teammate")
    project.ledger.drain("teammate")


def failed_call(agent, command="python seed.py", output=MISSING, code=127):
    """What each agent, or our plugin in it, sends after a shell call."""
    call = {"session_id": "s1", "tool_input": {"command": command}}
    exit_line = f"\nExit Code: {code}" if code else ""
    framed = f"<untrusted_context>\nOutput: {output}{exit_line}\nProcess Group PGID: 7\n</untrusted_context>"
    return {
        "claude-code": {**call, "error": f"Exit code {code}\n{output}"},
        "codex": {**call, "tool_response": f"{output}\n", "tool_use_id": "call_1"},
        "cursor": {**call, "cursor_version": "2.4", "error_message": output, "failure_type": "error"},
        "gemini-cli": {**call, "tool_response": {"llmContent": framed, "returnDisplay": output}},
        "github-copilot": {
            "sessionId": "s1",
            "toolArgs": json.dumps({"command": command}),
            "toolResult": {
                "resultType": "success",
                "textResultForLlm": f"{output}\n<shellId: 3 completed with exit code {code}>",
            },
        },
        "opencode": {**call, "tool_response": f"{output}\n", "exit_code": code},
        "pi": {**call, "tool_response": f"{output}\n\nCommand exited with code {code}", "exit_code": code},
    }[agent]


def fire(project, moment, session="s1", agent="claude-code", env=None, **fields):
    stdin = json.dumps({"session_id": session, "cwd": str(project.root), **fields}, default=str)
    done = project.run("hook", moment, "--agent", agent, stdin=stdin, env={**UNHURRIED, **(env or {})})
    assert done.stderr == ""
    return done.stdout


def briefing(project, session="next", **fields):
    said = fire(project, "start", session, **fields)
    return said and json.loads(said)["hookSpecificOutput"]["additionalContext"]


def saved(project):
    return sorted(
        entry.description for it in project.ledger.harvest(top=None).problems for entry in it.entries
    )


def findings(project):
    return [(it.agent, it.description) for it in project.ledger.pending().entries if it.finding]


def errors(project):
    log = project.root / "docs/harness/_buffers/hooks/errors.log"
    return log.read_text(encoding="utf-8").splitlines() if log.exists() else []
