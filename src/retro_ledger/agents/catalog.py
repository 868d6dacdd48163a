"""One record an agent. No other code knows an agent by name, but for its own reader and plugin.

docs/reference/agents.md names the version that each record follows.
"""

from retro_ledger.agents.record import Agent, Hook, HookFile, Judge, Mcp, Payloads, Plugin, Rules, Transcripts


def _if_installed(call: str) -> str:
    return f"command -v retro >/dev/null && {call} || true"


def _nested_context(event: str, text: str) -> object:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}


CLAUDE_CODE = Agent(
    name="claude-code",
    title="Claude Code",
    home_folder=".claude",
    home_variable="CLAUDE_CONFIG_DIR",
    markers=("CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SESSION_ID"),
    terminal_marker="CLAUDECODE",
    project_variable="CLAUDE_PROJECT_DIR",
    session_variable="CLAUDE_CODE_SESSION_ID",
    signature="claude",
    rules=Rules(
        ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"),
        fallback="AGENTS.md",
        imports=True,
        local="CLAUDE.local.md",
    ),
    personal_rules="CLAUDE.md",
    skills=".claude/skills",
    tools={
        "shell": "bash powershell",
        "read": "read",
        "search": "grep glob ls",
        "edit": "edit multiedit notebookedit write",
        "agent": "task agent",
        "skill": "skill slashcommand",
        "ask": "askuserquestion exitplanmode enterplanmode",
    },
    transcripts=Transcripts(
        reader="claude_code",
        label="claude-code",
        pattern="projects/{dashed}*/*.jsonl",
        recognises=lambda kind, record: (
            (kind in ("user", "assistant") and "message" in record)
            or (bool(kind) and any(key in record for key in ("sessionId", "leafUuid", "snapshot")))
        ),
        own_signals=("skill-not-invoked",),
        refusals_as_errors=True,
    ),
    hooks=(
        Hook("start", "SessionStart", 5),
        Hook("failure", "PostToolUseFailure", 3, "Bash|PowerShell"),
        Hook("end", "SessionEnd", 5, unset_seconds=1.5),
    ),
    wiring=HookFile(
        ".claude/settings.json",
        local_path=".claude/settings.local.json",
        off_switch=("disableAllHooks", True),
        handler=lambda call: {"type": "command", "command": _if_installed(call)},
        answer=_nested_context,
    ),
    looks_upward=False,
    payloads=Payloads(
        output=("error", "tool_response.stdout", "tool_response.stderr"),
        exit_line=r"\AExit code (-?\d+)",
        passes_without_code=True,
    ),
    mcp=Mcp(".mcp.json"),
    judge=Judge(
        "claude",
        (
            *("claude", "-p", "--output-format", "json", "--json-schema", "{schema}"),
            *("--tools", "", "--strict-mcp-config", "--no-session-persistence"),
        ),
    ),
)

_CODEX = Agent(
    name="codex",
    title="Codex",
    home_folder=".codex",
    home_variable="CODEX_HOME",
    markers=("CODEX_THREAD_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"),
    session_variable="CODEX_THREAD_ID",
    signature="codex",
    rules=Rules(("AGENTS.override.md",), fallback="AGENTS.md", hidden_from_above=False),
    tools={
        "shell": "shell local_shell exec exec_command shell_command",
        "edit": "apply_patch",
        "agent": "spawn_agent",
        "ask": "request_user_input",
    },
    transcripts=Transcripts(
        reader="codex",
        label="codex",
        pattern="*sessions/**/rollout-*.jsonl*",
        recognises=lambda kind, record: (
            "payload" in record and kind in ("session_meta", "turn_context", "response_item", "event_msg")
        ),
    ),
    # Codex turns a changed hook off until a person trusts it again.
    hooks=(
        Hook("start", "SessionStart", 3),
        Hook("failure", "PostToolUse", 3, "Bash"),
        Hook("end", "SessionEnd", 3, unset_seconds=1, most_seconds=3),
    ),
    wiring=HookFile(
        ".codex/hooks.json",
        handler=lambda call: {
            "type": "command",
            "command": _if_installed(call),
            "commandWindows": f'cmd /c "{call} 2>nul || exit 0"',
        },
        answer=_nested_context,
    ),
    payloads=Payloads(
        exit_line=r"(?m)^(?:Process exited with code|Exit code:) (-?\d+)$", code_in_transcript=True
    ),
    mcp=Mcp(".codex/config.toml", "mcp_servers"),
    judge=Judge(
        "codex", ("codex", "exec", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only", "-")
    ),
    next_step="Codex runs a hook only once you trust it: open /hooks there.",
)

_COPILOT = Agent(
    name="github-copilot",
    title="Copilot CLI",
    aliases=("copilot", "copilot-cli"),
    home_folder=".copilot",
    home_variable="COPILOT_HOME",
    markers=("COPILOT_CLI",),
    session_variable="COPILOT_AGENT_SESSION_ID",
    signature="copilot",
    rules=Rules(("AGENTS.md", ".github/copilot-instructions.md", "CLAUDE.md", "GEMINI.md")),
    tools={
        "shell": "bash powershell",
        "read": "view",
        "search": "grep glob rg",
        "edit": "edit create apply_patch str_replace",
        "agent": "task",
        "skill": "skill",
        "ask": "ask_user exit_plan_mode",
    },
    transcripts=Transcripts(
        reader="copilot_cli",
        label="copilot-cli",
        pattern="session-state/*/events.jsonl",
        session_file="session-state/{session}/events.jsonl",
        recognises=lambda kind, record: (
            "data" in record and kind.startswith(("session.", "user.", "assistant.", "tool."))
        ),
        own_signals=("permission-reapproval",),
        sums_sub_agents=True,
    ),
    hooks=(
        Hook("start", "sessionStart", 5),
        # To Copilot CLI, a command that exits with an error is a call that succeeded.
        Hook("failure", "postToolUse", 3, "bash|powershell|read_bash|read_powershell"),
        Hook("end", "sessionEnd", 5),
    ),
    wiring=HookFile(
        ".github/hooks/retro.json",
        handler=lambda call: {
            "type": "command",
            "bash": _if_installed(call),
            "powershell": f"if (Get-Command retro -ErrorAction Ignore) {{ {call} }}; exit 0",
        },
        timeout_key="timeoutSec",
        answer=lambda event, text: {"additionalContext": text},
        grouped=False,
        blank={"version": 1},
    ),
    payloads=Payloads(
        command=("toolArgs.command", "tool_input.command"),
        output=("toolResult.textResultForLlm", "tool_result.text_result_for_llm"),
        exit_line=r"(?m)<(?:exited|shellId: [^\s<>]+ completed) with exit code (-?\d+)>$",
        passes_without_code=True,
        runs_hooks_of=CLAUDE_CODE.name,
        is_own=lambda fields: "timestamp" in fields and not fields.get("transcript_path"),
    ),
    mcp=Mcp(".mcp.json"),
)

_CURSOR = Agent(
    name="cursor",
    title="Cursor",
    aliases=("cursor-agent", "cursor-cli"),
    home_folder=".cursor",
    markers=("CURSOR_AGENT",),
    session_variable="CURSOR_CONVERSATION_ID",
    signature="cursor",
    rules=Rules(("AGENTS.md", "CLAUDE.md")),
    tools={"shell": "shell", "read": "read", "search": "grep glob", "edit": "write strreplace"},
    transcripts=Transcripts(
        reader="cursor",
        label="cursor",
        pattern="projects/{dashed}*/agent-transcripts/**/*.jsonl",
        recognises=lambda kind, record: not kind and "role" in record and "message" in record,
        has_results=False,
    ),
    hooks=(
        Hook("start", "sessionStart", 5),
        Hook("failure", "postToolUseFailure", 3, "Shell"),
        Hook("end", "sessionEnd", 5),
    ),
    wiring=HookFile(
        ".cursor/hooks.json",
        handler=lambda call: {"command": _if_installed(call)},
        answer=lambda event, text: {"additional_context": text},
        grouped=False,
        blank={"version": 1},
    ),
    payloads=Payloads(
        output=("error_message", "error"),
        runs_hooks_of=CLAUDE_CODE.name,
        is_own=lambda fields: "cursor_version" in fields,
    ),
    mcp=Mcp(".cursor/mcp.json"),
)

_GEMINI = Agent(
    name="gemini-cli",
    title="Gemini CLI",
    aliases=("gemini",),
    home_folder=".gemini",
    markers=("GEMINI_CLI",),
    signature="gemini",
    rules=Rules(("GEMINI.md",), imports=True, setting="context.fileName"),
    tools={
        "shell": "run_shell_command",
        "read": "read_file",
        "search": "glob grep_search search_file_content list_directory",
        "edit": "write_file replace",
        "agent": "delegate_to_agent invoke_agent",
        "skill": "activate_skill",
        "ask": "ask_user exit_plan_mode",
    },
    transcripts=Transcripts(
        reader="gemini_cli",
        label="gemini-cli",
        pattern="tmp/*/chats/session-*",
        recognises=lambda kind, record: not kind and "sessionId" in record and "messages" not in record,
        document_keys=frozenset({"sessionId", "messages"}),
    ),
    hooks=(
        # What SessionStart adds is dropped on resume, and with it a headless session's first prompt.
        Hook("start", "BeforeAgent", 5),
        Hook("failure", "AfterTool", 3, "run_shell_command"),
        Hook("end", "SessionEnd", 5),
    ),
    wiring=HookFile(
        ".gemini/settings.json",
        handler=lambda call: {"type": "command", "name": "retro", "command": _if_installed(call)},
        timeout_units=1000,
        answer=_nested_context,
        comments=True,
        off_switch=("hooksConfig.enabled", False),
    ),
    looks_upward=False,
    payloads=Payloads(
        output=("tool_response.llmContent",),
        exit_line=r"(?m)^Exit Code: (-?\d+)$",
        passes_without_code=True,
        framing=r"(?m)^(?:Output: |Process Group PGID: .*|</?untrusted_context>$)",
    ),
    mcp=Mcp(".gemini/settings.json", comments=True),
)

_OPENCODE = Agent(
    name="opencode",
    title="OpenCode",
    home_folder=".config/opencode",
    markers=("OPENCODE",),
    session_variable="OPENCODE_SESSION_ID",  # Our plugin sets it.
    signature="opencode",
    rules=Rules(fallback="CLAUDE.md"),
    tools={
        "shell": "bash",
        "read": "read",
        "search": "grep glob list",
        "edit": "edit multiedit write patch apply_patch",
        "agent": "task",
        "skill": "skill",
        "ask": "question",
    },
    transcripts=Transcripts(
        reader="opencode",
        database="opencode/opencode*.db",
        label="opencode",
        document_keys=frozenset({"info", "messages"}),
    ),
    hooks=(
        Hook("start", "experimental.chat.system.transform", 5),
        Hook("failure", "tool.execute.after", 3),
        Hook("end", "dispose", 5),
    ),
    wiring=Plugin(".opencode/plugins/retro.js", "opencode.js"),
    mcp=Mcp("opencode.json", "mcp", lambda words: {"type": "local", "command": words}, comments=True),
)

_PI = Agent(
    name="pi",
    title="Pi",
    home_folder=".pi/agent",
    home_variable="PI_CODING_AGENT_DIR",
    markers=("PI_CODING_AGENT",),
    session_variable="PI_SESSION_ID",
    rules=Rules(fallback="CLAUDE.md"),
    tools={
        "shell": "bash",
        "read": "read",
        "search": "grep find ls",
        "edit": "edit write",
        "agent": "subagent",
    },
    transcripts=Transcripts(
        reader="pi",
        label="pi",
        pattern="sessions/*/*.jsonl",
        recognises=lambda kind, record: kind == "session" or (kind == "message" and "message" in record),
    ),
    hooks=(
        Hook("start", "before_agent_start", 5),
        Hook("failure", "tool_result", 3),
        Hook("end", "session_shutdown", 5),
    ),
    wiring=Plugin(".pi/extensions/retro.js", "pi.js"),
    looks_upward=False,
    payloads=Payloads(exit_line=r"Command exited with code (-?\d+)\s*\Z"),
    mcp=Mcp(
        ".pi/mcp.json", entry=lambda words: {"command": words[0], "args": words[1:], "exposure": "direct"}
    ),
    next_step="Pi loads the extension once you trust this project there.",
)

#: The first whose marker is set, or whose test a transcript passes, wins. Claude Code is last because other
#: agents are often started from it and inherit its marker, and because its test is the loosest.
AGENTS = {agent.name: agent for agent in (_COPILOT, _GEMINI, _CODEX, _OPENCODE, _PI, _CURSOR, CLAUDE_CODE)}

#: Every name that an agent goes by, its transcripts' label included.
BY_ALIAS = {
    name: agent for agent in AGENTS.values() for name in (agent.name, agent.transcripts.label, *agent.aliases)
}

#: The files in a project from which some agent takes its instructions.
RULE_FILES = tuple(sorted({name for agent in AGENTS.values() for name in agent.rules.files}))

#: The kind of each tool. Agents borrow each other's names, and no name has two meanings.
TOOL_KINDS = {
    name: kind for agent in AGENTS.values() for kind, names in agent.tools.items() for name in names.split()
}

JUDGES = {agent.judge.name: agent.judge.command for agent in AGENTS.values() if agent.judge}

_OTHER_FORMAT = Transcripts(reader="", label="")


def transcripts_of(label: str) -> Transcripts:
    """What a run's format can show, given `Run.agent`. A run log, which is no agent's, gets the defaults."""
    return BY_ALIAS[label].transcripts if label in BY_ALIAS else _OTHER_FORMAT
