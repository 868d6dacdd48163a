"""A scripted model that speaks three vendors' protocols, and runs one command against itself.

`mock_model.py SCRIPT LOG COMMAND...` belongs in a new network namespace. SCRIPT is a JSON list of
steps: `{"shell": COMMAND}` or `{"tool": NAME, "arguments": {...}}`. After the last the model says
"Done.". Each request is appended to LOG.
"""

import json
import socket
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8399
URL = f"http://127.0.0.1:{PORT}"
#: Every request reports this usage. INPUT includes CACHED.
INPUT, CACHED, OUTPUT = 1000, 400, 50
LAST_WORDS = "Done."


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def chat_completions(request, step):
    """Pi and OpenCode."""
    delta = {"role": "assistant", "content": LAST_WORDS}
    if step:
        arguments = step.get("arguments") or {"command": step["shell"], "description": "Run it"}
        offered = {tool["function"]["name"] for tool in request["tools"]}
        shell = "bash" if "bash" in offered else "shell"
        function = {"name": step.get("tool", shell), "arguments": json.dumps(arguments)}
        call = {"index": 0, "id": new_id("call"), "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [call]}
    chunk = {"id": new_id("chat"), "object": "chat.completion.chunk", "created": 1, "model": request["model"]}
    usage = {"prompt_tokens": INPUT, "completion_tokens": OUTPUT, "total_tokens": INPUT + OUTPUT}
    usage["prompt_tokens_details"] = {"cached_tokens": CACHED}
    ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if step else "stop"}
    return [
        {**chunk, "choices": [{"index": 0, "delta": delta}]},
        {**chunk, "choices": [ending], "usage": usage},
        "[DONE]",
    ]


def responses(request, step):
    """Codex. In code mode the model calls tools from a script, which here prints no exit code."""
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": LAST_WORDS}]}
    if step:
        name = step.get("tool", "exec_command")
        arguments = json.dumps(step.get("arguments") or {"cmd": step["shell"]})
        if any(sent.get("type") == "additional_tools" for sent in request["input"]):
            script = f"const result = await tools.{name}({arguments}); text(result.output ?? result)"
            item = {"type": "custom_tool_call", "name": "exec", "input": script}
            if name == "exec":
                item["input"] = step["arguments"]["script"]
        else:
            item = {"type": "function_call", "name": name, "arguments": arguments}
        item["call_id"] = new_id("call")
    usage = {"input_tokens": INPUT, "output_tokens": OUTPUT, "total_tokens": INPUT + OUTPUT}
    usage["input_tokens_details"] = {"cached_tokens": CACHED}
    id = new_id("resp")
    return [
        {"type": "response.created", "response": {"id": id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": id, "usage": usage}},
    ]


def generate_content(request, step):
    """Gemini CLI."""
    part = {"text": LAST_WORDS}
    if step:
        arguments = step.get("arguments") or {"command": step["shell"]}
        part = {"functionCall": {"name": step.get("tool", "run_shell_command"), "args": arguments}}
    usage = {"promptTokenCount": INPUT, "candidatesTokenCount": OUTPUT, "totalTokenCount": INPUT + OUTPUT}
    usage["cachedContentTokenCount"] = CACHED
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP", "index": 0}
    return [{"candidates": [candidate], "usageMetadata": usage}]


PROTOCOLS = {
    "/chat/completions": chat_completions,
    "/responses": responses,
    ":streamGenerateContent": generate_content,
}


def offers_tools(request):
    """A request without tools is a side job of the agent, such as naming the session."""
    return bool(request.get("tools")) or any(
        sent.get("type") == "additional_tools" for sent in request.get("input", ())
    )


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = PROTOCOLS.get(next((end for end in PROTOCOLS if end in self.path), None))
        if not answer:
            self.send_error(404)
            return
        step = None
        if offers_tools(request):
            with self.server.log.open("a") as log:
                log.write(json.dumps(request) + "\n")
            step = next(self.server.steps, None)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in answer(request, step):
            self.wfile.write(f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


def main(script, log, *command):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise SystemExit("An agent is started only where loopback is the one network interface.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Model)
    server.steps, server.log = iter(json.loads(script)), Path(log)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return subprocess.run(command, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
