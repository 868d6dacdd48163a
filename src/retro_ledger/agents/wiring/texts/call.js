// Written by `retro init`, which updates and removes this file. Delete this line to make it yours.
import { execFile } from "node:child_process";

// Gives what the hook printed. It never rejects, so a teammate without retro notices nothing.
function hook(moment, agent, payload) {
  return new Promise((resolve) => {
    const options = { cwd: payload.cwd, timeout: 5000, windowsHide: true };
    const done = (error, stdout) => resolve(error ? "" : stdout.trim());
    const child = execFile("retro", ["hook", moment, "--agent", agent], options, done);
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(payload));
  }).catch(() => "");
}
