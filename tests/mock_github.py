"""A mock of GitHub, for the real gh to talk to.

`run` starts this file in a new network namespace that has only loopback. There it serves the mock and runs
`retro` with an empty environment. gh speaks plain HTTP to github.localhost, and the mock is its proxy.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

HOST = "github.localhost"
WEB = f"http://{HOST}/acme/shop"
ISOLATED = ["unshare", "--user", "--map-root-user", "--net"]


@cache
def missing():
    """Why these tests cannot run here, if they cannot."""
    absent = [name for name in ("gh", "unshare", "ip") if not shutil.which(name)]
    if absent:
        return f"not installed: {', '.join(absent)}"
    refused = subprocess.run([*ISOLATED, "ip", "link", "set", "lo", "up"], capture_output=True).returncode
    return "a network namespace cannot be made here" if refused else ""


def run(project, world, *args, status=0, token="invented"):
    """Run `retro` against a GitHub that holds the `nodes` and `rest` of `world`, or gives its `refusal`."""
    if "origin" not in project.git("remote"):
        project.git("remote", "add", "origin", f"{WEB}.git")
    env = {
        "PATH": os.environ["PATH"],
        "HOME": os.environ["HOME"],
        "COLUMNS": "80",
        "GIT_CONFIG_NOSYSTEM": "1",
    }
    env |= {"GH_TELEMETRY": "0", "GH_NO_UPDATE_NOTIFIER": "1"}
    env |= {"GH_HOST": HOST, "GH_TOKEN": token, "GH_ENTERPRISE_TOKEN": token} if token else {}
    done = subprocess.run(
        [*ISOLATED, sys.executable, __file__, *map(str, args)],
        cwd=project.root,
        env=env,
        input=json.dumps(world),
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        wanted = dict(parse_qsl(url.query))
        found = self.server.world.get("rest", {}).get(url.path)
        if found is None:
            return self.answer({"message": "Not Found"}, 404)
        size, page = int(wanted.get("per_page", 30)), int(wanted.get("page", 1))
        shown = slice(size * (page - 1), size * page)
        return self.answer({key: it[shown] if isinstance(it, list) else it for key, it in found.items()})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        query, variables, world = request["query"], request.get("variables"), self.server.world
        if "RepositoryInfo" in query:
            return self.answer({"data": {"repository": {"url": WEB}}})
        refusal = world.get("refusal")
        if refusal and refusal.get("of", "") in query:
            return self.answer(refusal["body"], refusal["status"], refusal.get("headers", {}))
        if "issueOrPullRequest" in query:
            return self.answer(find(world["nodes"], variables["number"]))
        return self.answer({"data": {"node": paged(world["nodes"][variables["id"]], query, variables)}})

    def answer(self, body, status=200, headers=()):
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(data),
            **dict(headers),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def find(nodes, number):
    node = nodes.get(f"N{number}")
    if not node:
        error = {"type": "NOT_FOUND", "message": "Could not resolve to an issue or pull request"}
        return {"data": {"repository": {"issueOrPullRequest": None}}, "errors": [error]}
    kind = "PullRequest" if "reviews" in node else "Issue"
    return {"data": {"repository": {"issueOrPullRequest": {"__typename": kind, "id": f"N{number}"}}}}


def paged(node, query, variables):
    """The node with one page of each list that the query asks for."""
    answer = {key: value for key, value in node.items() if not isinstance(value, list)}
    for name, size, cursor in re.findall(r"(\w+)\(first: (\d+), after: \$(\w+)", query):
        start = int(variables.get(cursor, 0))
        end = start + int(size)
        info = {"hasNextPage": end < len(node[name]), "endCursor": str(end)}
        answer[name] = {"nodes": node[name][start:end], "pageInfo": info}
    return answer


def serve():
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.world = json.load(sys.stdin)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    env = {**os.environ, "HTTP_PROXY": f"http://127.0.0.1:{server.server_port}"}
    return subprocess.run([sys.executable, "-m", "retro_ledger", *sys.argv[1:]], env=env).returncode


if __name__ == "__main__":
    sys.exit(serve())
