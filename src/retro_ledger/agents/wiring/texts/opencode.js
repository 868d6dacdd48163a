import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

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

// What both versions of OpenCode need to remember of the sessions in a folder.
function sessions(cwd) {
  const briefings = new Map();
  const compactions = new Map();
  const idle = new Map();
  return {
    // The system prompt is built anew for each request, so a session keeps its briefing.
    briefing(session_id) {
      const payload = { session_id, cwd, source: "system-prompt" };
      if (!briefings.has(session_id)) briefings.set(session_id, hook("start", "opencode", payload));
      return briefings.get(session_id);
    },
    // A compacted context has lost its hints, so it counts as a new listener.
    compacted: (id) => compactions.set(id, `compacted-${Date.now()}`),
    hint: (id, ...call) => hint("opencode", { session_id: id, agent_id: compactions.get(id), cwd }, ...call),
    // The export is taken after each turn, because the server may be gone by the exit.
    wentIdle: (id, exporting) => idle.set(id, exporting.catch(() => undefined)),
    // No event ends a session, so one counts as over when another begins, or at exit.
    async endIdle() {
      for (const [id, exporting] of idle) {
        idle.delete(id);
        const exported = await exporting;
        if (!exported?.info.parentID) await end(id, cwd, exported).catch(() => {});
      }
    },
  };
}

// OpenCode 1.
async function server({ client, directory }) {
  const here = sessions(directory);
  const parents = new Map();
  const topSession = (id) => (parents.has(id) ? topSession(parents.get(id)) : id);

  async function exportOf(id) {
    const asked = { path: { id } };
    const [info, messages] = await Promise.all([client.session.get(asked), client.session.messages(asked)]);
    return info.data && messages.data && { info: info.data, messages: messages.data };
  }

  return {
    async event({ event: { type, properties } }) {
      if (type === "session.idle") {
        here.wentIdle(properties.sessionID, exportOf(properties.sessionID));
      } else if (type === "session.compacted") {
        here.compacted(properties.sessionID);
      } else if (type === "session.created") {
        if (properties.info.parentID) parents.set(properties.info.id, properties.info.parentID);
        else await here.endIdle();
      }
    },
    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      // A sub-agent is not briefed, or it would use up a nudge meant for the person.
      const text = sessionID && !parents.has(sessionID) && (await here.briefing(sessionID));
      if (text) system.push(text);
    },
    // So that `retro observe` can keep the notes of two sessions apart.
    async "shell.env"({ sessionID }, { env }) {
      if (sessionID) env.OPENCODE_SESSION_ID = topSession(sessionID);
    },
    // A tool that throws never gets here.
    async "tool.execute.after"({ tool, sessionID, args }, result) {
      const text = tool === "bash" && (await here.hint(sessionID, tool, args, result.output, result.metadata?.exit));
      if (text) result.output += `\n\n${text}`;
    },
    dispose: here.endIdle,
  };
}

// OpenCode 2.
async function setup({ session, tool, location }) {
  const here = sessions(location.directory);
  // For each session, its messages by id: a plugin is given only those since the last compaction.
  const seen = new Map();

  async function exportOf(sessionID) {
    const messages = seen.get(sessionID);
    for (const message of await session.context({ sessionID })) messages.set(message.id, message);
    return { info: await session.get({ sessionID }), messages: [...messages.values()] };
  }

  await session.hook("context", async ({ sessionID, system }) => {
    if ((await session.get({ sessionID })).parentID) return;
    if (!seen.has(sessionID)) {
      seen.set(sessionID, new Map());
      await here.endIdle();
      // A turn that is interrupted never goes idle, and its notes must still be saved.
      here.wentIdle(sessionID, Promise.resolve());
    }
    const text = await here.briefing(sessionID);
    if (text) system.push({ type: "text", text });
  });
  await session.hook("compaction", async ({ sessionID }) => {
    here.compacted(sessionID);
    await exportOf(sessionID).catch(() => {});
  });
  await session.hook("experimental.idle", async ({ sessionID }) => {
    // A sub-agent's notes carry its own id, so it too must end.
    const exporting = seen.has(sessionID) ? exportOf(sessionID) : Promise.resolve();
    here.wentIdle(sessionID, exporting);
    await exporting.catch(() => {});
  });
  await tool.hook("execute.after", async ({ sessionID, tool, input, error, result }) => {
    if (error) {
      const text = await here.hint(sessionID, tool, input, error.message, 1);
      if (text) error.message += `\n\n${text}`;
    } else if (Array.isArray(result.content)) {
      const text = await here.hint(sessionID, tool, input, result.content, result.metadata?.exit ?? 0);
      if (text) result.content.push({ type: "text", text });
    }
  });
  return here.endIdle;
}

export default { id: "retro", server, setup };
