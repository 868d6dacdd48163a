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

  pi.on("session_start", (event) => {
    source = event.reason;
  });
  pi.on("session_compact", () => {
    source = "compact";
  });
  pi.on("before_agent_start", async (_event, context) => {
    if (!source) return;
    const payload = { ...session(context), source };
    source = undefined;
    const content = await hook("start", "pi", payload);
    if (content) return { message: { customType: "retro-briefing", content, display: false } };
  });
  pi.on("session_shutdown", async (event, context) => {
    if (event.reason !== "reload") await hook("end", "pi", session(context));
  });
}
