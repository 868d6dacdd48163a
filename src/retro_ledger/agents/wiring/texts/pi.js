function session(context) {
  return {
    session_id: context.sessionManager.getSessionId(),
    transcript_path: context.sessionManager.getSessionFile(),
    cwd: context.cwd,
  };
}

export default function retro(pi) {
  // Why a briefing is due at the next prompt, if one is.
  let source = "startup";
  // A compacted context has lost its hints, so it counts as a new listener.
  let agent_id;

  pi.on("session_start", (event) => {
    source = event.reason;
  });
  pi.on("session_compact", () => {
    source = "compact";
    agent_id = `compacted-${Date.now()}`;
  });
  pi.on("before_agent_start", async (_event, context) => {
    if (!source) return;
    const payload = { ...session(context), source };
    source = undefined;
    const content = await hook("start", "pi", payload);
    if (content) return { message: { customType: "retro-briefing", content, display: false } };
  });
  pi.on("tool_result", async ({ toolName, input, content, isError, structuredContent }, context) => {
    const output = content.map((block) => block.text ?? "").join("\n");
    const exit = structuredContent?.exit_code ?? (isError ? 1 : 0);
    const text = await hint("pi", { ...session(context), agent_id }, toolName, input, output, exit);
    // Pi drops the structured result unless it comes back with the new content.
    if (text) return { content: [...content, { type: "text", text }], structuredContent };
  });
  pi.on("session_shutdown", async (event, context) => {
    if (event.reason !== "reload") await hook("end", "pi", session(context));
  });
}
