// Written by `retro init` ({checksum}), which updates and removes this file unless you edit it.
import { execFile } from "node:child_process";

// Gives what the hook printed. It never rejects, so a teammate without retro notices nothing.
function hook(moment, agent, payload) {
  return new Promise((resolve) => {
    const options = { cwd: payload.cwd, timeout: moment === "failure" ? 3000 : 5000, windowsHide: true };
    const done = (error, stdout) => resolve(error ? "" : stdout.trim());
    const child = execFile("retro", ["hook", moment, "--agent", agent], options, done);
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(payload));
  }).catch(() => "");
}

// The hint for a call that has ended. One that passed can hold a failure only if it chains commands.
async function hint(agent, session, tool_name, tool_input, tool_response, exit_code) {
  if (exit_code === 0 && !/[|;\n]/.test(tool_input?.command ?? "")) return "";
  return hook("failure", agent, { ...session, tool_name, tool_input, tool_response, exit_code });
}
