import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

// OpenCode builds the system prompt anew for each request, so a session keeps its briefing.
function briefing(briefings, id, cwd) {
  if (!briefings.has(id)) {
    briefings.set(id, hook("start", "opencode", { session_id: id, cwd, source: "system-prompt" }));
  }
  return briefings.get(id);
}

// Sessions live in a database, so retro reads a short-lived export.
async function end(id, cwd, exported) {
  const folder = await mkdtemp(join(tmpdir(), "retro-"));
  try {
    const path = join(folder, `opencode-${id}.json`);
    if (exported) await writeFile(path, JSON.stringify(exported));
    await hook("end", "opencode", { session_id: id, cwd, transcript_path: exported && path });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

// OpenCode 1. No event ends a session, so one counts as over when another is made, or at exit.
async function server({ client, directory }) {
  const briefings = new Map();
  const idle = new Map();
  const parents = new Map();
  const topSession = (id) => (parents.has(id) ? topSession(parents.get(id)) : id);

  // Taken after each turn, because the server may be gone by the exit.
  async function exportOf(id) {
    const asked = { path: { id } };
    const [info, messages] = await Promise.all([client.session.get(asked), client.session.messages(asked)]);
    return info.data && messages.data && { info: info.data, messages: messages.data };
  }

  async function endIdle() {
    for (const [id, taken] of idle) {
      idle.delete(id);
      const exported = await taken;
      if (!exported?.info.parentID) await end(id, directory, exported).catch(() => {});
    }
  }

  return {
    async event({ event: { type, properties } }) {
      if (type === "session.idle") {
        idle.set(properties.sessionID, exportOf(properties.sessionID).catch(() => undefined));
      } else if (type === "session.created") {
        if (properties.info.parentID) parents.set(properties.info.id, properties.info.parentID);
        else await endIdle();
      }
    },
    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      // A sub-agent is not briefed, or it would use up a nudge meant for the person.
      const text = sessionID && !parents.has(sessionID) && (await briefing(briefings, sessionID, directory));
      if (text) system.push(text);
    },
    // So that `retro observe` can keep the notes of two sessions apart.
    async "shell.env"({ sessionID }, { env }) {
      if (sessionID) env.OPENCODE_SESSION_ID = topSession(sessionID);
    },
    async "tool.execute.after"({ tool, sessionID, args }, result) {
      if (tool !== "bash") return;
      const session = { session_id: sessionID, cwd: directory };
      const text = await hint("opencode", session, args?.command, result.output, result.metadata?.exit);
      if (text) result.output += `\n\n${text}`;
    },
    dispose: endIdle,
  };
}

// OpenCode 2. retro cannot read its sessions, so the end only saves what the agent observed.
async function setup({ session, location }) {
  const briefings = new Map();
  await session.hook("context", async ({ sessionID, system }) => {
    const text = await briefing(briefings, sessionID, location.directory);
    if (text) system.push({ type: "text", text });
  });
  return async () => {
    const last = [...briefings.keys()].pop();
    if (last) await hook("end", "opencode", { session_id: last, cwd: location.directory });
  };
}

export default { id: "retro", server, setup };
