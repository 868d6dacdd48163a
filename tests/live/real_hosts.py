"""Pi, Codex, Gemini CLI and OpenCode, set up to run offline against the mock model.

Each command gets an empty environment, a temporary HOME and a network namespace with only loopback.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from live import mock_model
from live.mock_model import URL
from transcripts import write_document

#: The folder that `tests/live/install` filled.
INSTALLED = Path(os.environ["RETRO_HOSTS"]).resolve() if os.environ.get("RETRO_HOSTS") else None
SECONDS = 180


@dataclass
class Session:
    """What the model was sent, as one JSON text a request, and what the agent printed."""

    requests: list[str]
    printed: str


class Host:
    """One agent in one project. `agent` is its name for `retro init`."""

    agent = ""

    def __init__(self, root, home):
        self.root, self.home = root, home
        programs = (Path(sys.executable).parent, INSTALLED / "tools/bin", INSTALLED / "node_modules/.bin")
        path = os.pathsep.join([*map(str, programs), "/usr/bin:/bin:/usr/sbin:/sbin"])
        (home / "tmp").mkdir()
        self.environment = {"HOME": str(home), "TMPDIR": str(home / "tmp"), "PATH": path, "LANG": "C.UTF-8"}
        self.environment |= {"SHELL": "/bin/bash", **self.configure()}

    def configure(self):
        """Write the user's settings, and give the variables that go with them."""
        raise NotImplementedError

    def command(self, prompt, resume):
        raise NotImplementedError

    def transcripts(self):
        """The agent's own records of its sessions, oldest first."""
        raise NotImplementedError

    def session(self, prompt, *steps, resume=False):
        """Run one headless session. A step is a shell command, or a tool's name with its arguments."""
        script = [
            {"shell": step} if isinstance(step, str) else {"tool": step[0], "arguments": step[1]}
            for step in steps
        ]
        return self.isolated(self.command(prompt, resume), script)

    def isolated(self, command, script=()):
        log, out, errors = (self.home / name for name in ("requests.jsonl", "stdout", "stderr"))
        log.write_text("")
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        mock = [sys.executable, mock_model.__file__, json.dumps(script), log]
        # Files, not pipes: a child that outlives the agent would keep a pipe open.
        with out.open("w") as stdout, errors.open("w") as stderr:
            process = subprocess.Popen(
                ["unshare", "--net", *as_root, *mock, *command],
                cwd=self.root,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        try:
            assert process.wait(SECONDS) == 0, out.read_text() + errors.read_text()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        return Session(log.read_text().splitlines(), out.read_text())

    def program(self, name):
        return INSTALLED / "node_modules/.bin" / name


class Pi(Host):
    agent = "pi"

    def configure(self):
        provider = {"baseUrl": f"{URL}/v1", "api": "openai-completions", "apiKey": "none"}
        models = {"providers": {"mock": {**provider, "models": [{"id": "scripted"}]}}}
        settings = {"defaultProvider": "mock", "defaultModel": "scripted"}
        write_document(self.home / ".pi/agent/models.json", models)
        write_document(
            self.home / ".pi/agent/settings.json",
            {**settings, "enableAnalytics": False, "cacheWarming": "off"},
        )
        return {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1"}

    def command(self, prompt, resume):
        return [self.program("pi"), "--approve", *(["--continue"] if resume else []), "-p", prompt]

    def transcripts(self):
        return sorted(self.home.glob(".pi/agent/sessions/*/*.jsonl"))


class Codex(Host):
    """With a model that calls tools directly."""

    agent = "codex"
    model = "gpt-5.5"
    ONLINE_FEATURES = (
        *("plugins", "remote_plugin", "plugin_sharing", "recommended_plugins", "plugin_discovery_prefetch"),
        *("apps", "tool_suggest", "skill_mcp_dependency_install", "api_key_model_discovery", "remote_models"),
        *("statsig_gates", "daemon_auto_start", "in_app_updates", "remote_control", "memories"),
    )

    def configure(self):
        self.write_settings()
        # Codex runs commands in a login shell, which resets the PATH.
        (self.home / ".profile").write_text(f"export PATH={json.dumps(self.environment['PATH'])}\n")
        return {"MOCK_KEY": "none"}

    def write_settings(self, hooks=()):
        settings = {
            "model": self.model,
            "model_provider": "mock",
            "model_providers.mock.name": "mock",
            "model_providers.mock.base_url": f"{URL}/v1",
            "model_providers.mock.env_key": "MOCK_KEY",
            "model_providers.mock.wire_api": "responses",
            "chatgpt_base_url": URL,
            "check_for_update_on_startup": False,
            "analytics.enabled": False,
            "feedback.enabled": False,
            "web_search": "disabled",
            **{f"otel.{name}": "none" for name in ("exporter", "trace_exporter", "metrics_exporter")},
            **{f"features.{name}": False for name in self.ONLINE_FEATURES},
            f"projects.{json.dumps(str(self.root))}.trust_level": "trusted",
            **{f"hooks.state.{json.dumps(hook['key'])}.trusted_hash": hook["currentHash"] for hook in hooks},
        }
        (self.home / ".codex").mkdir(exist_ok=True)
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
        (self.home / ".codex/config.toml").write_text("".join(lines))

    def trust_hooks(self):
        """What a person does in /hooks. The app server gives each hook's key and hash."""
        hello = {"clientInfo": {"name": "test", "version": "1"}}
        messages = (
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.root)]}},
        )
        # The server stops when its input ends, so that stays open until the answer has come.
        talk = (
            'coproc "$0" app-server; printf "%s\\n" "$@" >&${COPROC[1]}; grep -m1 \'^{"id":2\' <&${COPROC[0]}'
        )
        answer = self.isolated(["bash", "-c", talk, self.program("codex"), *map(json.dumps, messages)])
        self.write_settings(json.loads(answer.printed)["result"]["data"][0]["hooks"])

    def session(self, *args, **options):
        self.trust_hooks()
        return super().session(*args, **options)

    def command(self, prompt, resume):
        return [self.program("codex"), "exec", *(["resume", "--last"] if resume else []), prompt]

    def transcripts(self):
        return sorted(self.home.glob(".codex/sessions/**/rollout-*.jsonl"))


class CodexInCodeMode(Codex):
    """With a model that calls tools from JavaScript, as most of Codex's models do."""

    model = "gpt-6.3-astra"


class Gemini(Host):
    agent = "gemini-cli"

    def configure(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-flash"},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "ide": {"enabled": False},
            "tools": {"useRipgrep": False},
        }
        write_document(self.home / ".gemini/settings.json", settings)
        return {
            "GEMINI_API_KEY": "none",
            "GOOGLE_GEMINI_BASE_URL": URL,
            "METADATA_SERVER_DETECTION": "none",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }

    def command(self, prompt, resume):
        again = ["--resume", "latest"] if resume else []
        return [self.program("gemini"), "--approval-mode", "yolo", *again, "-p", prompt]

    def transcripts(self):
        return sorted(self.home.glob(".gemini/tmp/*/chats/session-*"), key=lambda path: path.stat().st_mtime)


class OpenCode(Host):
    agent = "opencode"
    DOWNLOADS = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "EMBEDDED_WEB_UI")

    def configure(self):
        provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{URL}/v1", "apiKey": "none"}}
        settings = {
            "provider": {"mock": {**provider, "models": {"scripted": {}}}},
            "enabled_providers": ["mock"],
            "model": "mock/scripted",
            "small_model": "mock/scripted",
            "share": "disabled",
            **dict.fromkeys(("autoupdate", "lsp", "formatter"), False),
        }
        write_document(self.home / ".config/opencode/opencode.json", settings)
        # OpenCode would install its plugin package in each of these, unless it finds it there.
        wanted = {"dependencies": {"@opencode-ai/plugin": "*"}}
        for folder in (self.home / ".config/opencode", self.root / ".opencode"):
            write_document(folder / "package.json", wanted)
            write_document(folder / "package-lock.json", {"packages": {"": wanted}})
            (folder / "node_modules").symlink_to(INSTALLED / "node_modules")
        return {f"OPENCODE_DISABLE_{name}": "true" for name in self.DOWNLOADS}

    def program(self, name):
        # The launcher needs an install script, so the platform's own package is started.
        return min(
            INSTALLED.glob(f"node_modules/opencode-linux-*/bin/{name}"), key=lambda path: len(str(path))
        )

    def opencode(self, *words):
        return [self.program("opencode"), *words]

    def export(self, id):
        return self.opencode("export", id)

    def command(self, prompt, resume):
        return self.opencode("run", *(["--continue"] if resume else []), *prompt.split())

    def transcripts(self):
        listed = self.isolated(self.opencode("session", "list", "--format", "json"))
        paths = []
        for session in sorted(json.loads(listed.printed), key=lambda session: session["created"]):
            self.isolated(self.export(session["id"]))
            paths.append(Path(shutil.copy(self.home / "stdout", self.home / f"{session['id']}.json")))
        return paths


class OpenCode2(OpenCode):
    """It reads the settings of version 1. Each command gets a server of its own, not the shared one."""

    DOWNLOADS = ("AUTOUPDATE", "MODELS_FETCH", "FREE_MODELS")

    def program(self, name):
        found = INSTALLED.glob(f"node_modules/@opencode/cli-linux-*/bin/{name}")
        return min(found, key=lambda path: len(str(path)))

    def opencode(self, *words):
        return [self.program("opencode"), *words, "--standalone"]

    def export(self, id):
        return self.opencode("session", "export", id)


HOSTS = {
    "pi": Pi,
    "codex": Codex,
    "codex-code-mode": CodexInCodeMode,
    "gemini": Gemini,
    "opencode": OpenCode,
    "opencode-2": OpenCode2,
}
