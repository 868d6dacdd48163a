// Sets up the shell in which OpenCode runs commands for this project.
import { homedir, tmpdir } from "node:os";
import { delimiter } from "node:path";

function setUp(env, project) {
  // `retro fix` adds settings above this line.
}

function append(env, folder) {
  env.PATH = (env.PATH ?? process.env.PATH) + delimiter + folder;
}

export default {
  id: "shell-setup",
  // OpenCode 1
  server: async ({ worktree }) => ({ "shell.env": async (_, { env }) => setUp(env, worktree) }),
  // OpenCode 2
  async setup({ shell, location }) {
    await shell.hook("create.before", ({ env }) => setUp(env, location.directory));
  },
};
