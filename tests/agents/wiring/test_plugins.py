"""The installed plugins, loaded under Node and driven as their hosts' published types describe."""

import json
import shutil
import subprocess

import pytest

from sessions import MISSING, errors, findings, known_problem, lesson, saved, with_retro
from transcripts import write_lines

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="the plugins need Node")

PATHS = {"opencode": ".opencode/plugins/retro.js", "pi": ".pi/extensions/retro.js"}
PI = """
const on = {};
plugin({ on: (name, handler) => (on[name] = handler) });
const context = { cwd, sessionManager: { getSessionId: () => "s1", getSessionFile: () => given } };
const prompt = async () => said.push((await on.before_agent_start({}, context))?.message.content ?? "");
await on.session_start({ reason: "startup" }, context);
await prompt();
await prompt();
await on.session_compact({}, context);
await prompt();
await on.session_shutdown({ reason: "quit" }, context);
"""
OPENCODE_1 = """
const session = {
  get: async ({ path }) => ({ data: { id: path.id } }),
  messages: async () => ({ data: given }),
};
const hooks = await plugin.server({ client: { session }, directory: cwd });
const event = (type, properties) => hooks.event({ event: { type, properties } });
await event("session.created", { info: { id: "s1" } });
await event("session.created", { info: { id: "child", parentID: "s1" } });
for (const sessionID of ["s1", "s1", "child"]) {
  const system = [];
  await hooks["experimental.chat.system.transform"]({ sessionID }, { system });
  said.push(system.join());
  await event("session.idle", { sessionID: "s1" });
}
await hooks.dispose();
"""
OPENCODE_2_HOST = """
const on = {};
const hook = async (name, handler) => (on[name] = handler);
const session = { hook, get: async ({ sessionID }) => ({ id: sessionID }), context: async () => given };
const cleanup = await plugin.setup({ session, tool: { hook }, location: { directory: cwd } });
"""
OPENCODE_2 = f"""{OPENCODE_2_HOST}
const system = [];
await on.context({{ sessionID: "s1", system }});
said.push(system.map((part) => part.type === "text" && part.text).join());
if (given) await on["experimental.idle"]({{ sessionID: "s1" }});
await cleanup();
"""
OPENCODE_2_CALLS = f"""{OPENCODE_2_HOST}
for (const [tool, command, text, exit] of given) {{
  if (tool === "compact") await on.compaction({{ sessionID: "s1" }});
  const result = {{ content: [{{ type: "text", text }}], metadata: {{ exit }} }};
  await on["execute.after"]({{ tool, sessionID: "s1", input: {{ command }}, result }});
  said.push(result.content.map((block) => block.text).join("\\n\\n"));
}}
"""
PI_CALLS = """
const on = {};
plugin({ on: (name, handler) => (on[name] = handler) });
const context = { cwd, sessionManager: { getSessionId: () => "s1", getSessionFile: () => undefined } };
for (const [toolName, command, text, exit_code] of given) {
  if (toolName === "compact") await on.session_compact({}, context);
  const content = [{ type: "text", text }], structuredContent = { exit_code };
  const event = { toolName, input: { command }, content, structuredContent, isError: exit_code > 0 };
  const result = { ...event, ...(await on.tool_result(event, context)) };
  said.push(result.content.map((block) => block.text).join("\\n\\n"));
}
"""
OPENCODE_CALLS = """
const hooks = await plugin.server({ client: {}, directory: cwd });
for (const [tool, command, output, exit] of given) {
  const compacted = { type: "session.compacted", properties: { sessionID: "s1" } };
  if (tool === "compact") await hooks.event({ event: compacted });
  const result = { output, metadata: { exit } };
  await hooks["tool.execute.after"]({ tool, sessionID: "s1", args: { command } }, result);
  said.push(result.output);
}
"""
OPENCODE_SHELL = """
const hooks = await plugin.server({ client: {}, directory: cwd });
const info = { id: "child", parentID: "s1" }, env = {};
await hooks.event({ event: { type: "session.created", properties: { info } } });
await hooks["shell.env"]({ sessionID: "child" }, { env });
said.push(env.OPENCODE_SESSION_ID);
"""


def drive(project, home, agent, script, given=None, env=None, wanted="Money is in whole cents."):
    """Whether each text that the model would get holds the wanted words."""
    project.ledger.init(agent)
    lesson(project)
    project.ledger.observe("The seed script is undocumented", agent=agent)
    # Both hosts load a .js file as a module. Node needs telling.
    shutil.copy(project.root / PATHS[agent], home / "retro.mjs")
    (home / "host.mjs").write_text(
        f'import plugin from "./retro.mjs";\nconst said = [], cwd = {json.dumps(str(project.root))};\n'
        f"const given = {json.dumps(given)};\n{script}console.log(JSON.stringify(said));"
    )
    done = subprocess.run(
        [shutil.which("node"), home / "host.mjs"], capture_output=True, text=True, env=env or with_retro()
    )
    assert (done.returncode, done.stderr, errors(project)) == (0, "", [])
    return [wanted in text for text in json.loads(done.stdout)]


def test_pi_is_briefed_once_and_after_compaction_and_its_session_recorded(project, home):
    records = [{"type": "session", "id": "s1"}]
    for id in "abc":
        call = {"type": "toolCall", "id": id, "name": "bash", "arguments": {"command": "python seed.py"}}
        output = [{"type": "text", "text": f"{MISSING}\nCommand exited with code 127"}]
        result = {"role": "toolResult", "toolCallId": id, "toolName": "bash", "isError": True}
        for message in ({"role": "assistant", "content": [call]}, {**result, "content": output}):
            records.append({"type": "message", "message": message})
    assert drive(project, home, "pi", PI, str(write_lines(home / "s1.jsonl", records))) == [True, False, True]
    assert saved(project) == ["The seed script is undocumented"]
    assert any(who == "pi" and "python" in text for who, text in findings(project))


def test_opencode_1_carries_the_briefing_in_each_request_and_its_session_is_recorded(project, home):
    state = {"status": "completed", "input": {"command": "python seed.py"}, "output": MISSING}
    part = {"type": "tool", "tool": "bash", "state": {**state, "metadata": {"exit": 127}}}
    messages = [{"info": {"role": "assistant"}, "parts": [part]}] * 3
    assert drive(project, home, "opencode", OPENCODE_1, messages) == [True, True, False]
    assert saved(project) == ["The seed script is undocumented"]
    assert any(who == "opencode" and "python" in text for who, text in findings(project))


def test_opencode_2_is_briefed_and_the_notes_of_an_interrupted_turn_are_saved(project, home):
    assert drive(project, home, "opencode", OPENCODE_2) == [True]
    assert saved(project) == ["The seed script is undocumented"]


@pytest.mark.parametrize(("agent", "script"), [("pi", PI), ("opencode", OPENCODE_1)], ids=["pi", "opencode"])
def test_a_teammate_without_retro_notices_nothing(project, home, agent, script):
    assert drive(project, home, agent, script, env={"PATH": str(home)}) == [False] * 3


@pytest.mark.parametrize(
    ("agent", "script"),
    [("pi", PI_CALLS), ("opencode", OPENCODE_CALLS), ("opencode", OPENCODE_2_CALLS)],
    ids=["pi", "opencode-1", "opencode-2"],
)
def test_a_hint_follows_the_output_of_a_failed_call_once_until_a_compaction(project, home, agent, script):
    known_problem(project)
    calls = [
        ("read", "old.log", MISSING, 0),
        ("bash", "cat old.log", MISSING, 0),
        ("bash", "python seed.py", MISSING, 127),
        ("bash", "python seed.py", MISSING, 127),
        ("compact", "", "", 0),
        ("bash", "python seed.py", MISSING, 127),
    ]
    hinted = drive(project, home, agent, script, calls, wanted=f"{MISSING}\n\n<retro-hint>")
    assert hinted == [False, False, True, False, False, True]


def test_the_notes_of_an_opencode_sub_agent_belong_to_the_session_that_will_end(project, home):
    assert drive(project, home, "opencode", OPENCODE_SHELL, wanted="s1") == [True]
