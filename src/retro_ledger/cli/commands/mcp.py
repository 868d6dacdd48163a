"""`mcp`: the ledger as tools, for an agent whose host has no hooks or whose sandbox cannot write."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from retro_ledger.advice import lessons, looking_up
from retro_ledger.advice.table import Table, inert
from retro_ledger.capture import observe as capture
from retro_ledger.cli.options import option
from retro_ledger.errors import RetroError
from retro_ledger.model import Observation
from retro_ledger.store import layout
from retro_ledger.text import counted, one_line
from retro_ledger.workspace import Workspace

if TYPE_CHECKING:
    from mcp.server.mcpserver import MCPServer
    from mcp.types import ListRootsResult

_MOST_PROBLEMS = 10


def mcp(
    context: typer.Context,
    agent: str | None = option("A", "The agent whose buffer `observe` adds to."),
) -> None:
    if not find_spec("mcp") or not find_spec("mcp.server.mcpserver"):
        raise RetroError(
            "`retro mcp` needs version 2 of the MCP SDK; install retro with it: retro-ledger[mcp]"
        )
    server(Path(context.obj), agent).run()


def server(folder: Path, agent: str | None) -> "MCPServer":
    from mcp.server.mcpserver import Context, ListRoots, MCPServer, Resolve
    from mcp.types import ListRootsResult, ToolAnnotations

    served = MCPServer("retro", log_level="WARNING")
    reads = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    adds = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)

    def client_roots(context: Context) -> ListRootsResult | ListRoots:
        """Some clients start a server in the home folder, and then only they know the project."""
        offered = context.client_capabilities and context.client_capabilities.roots is not None
        return ListRoots() if offered and not _is_project(Workspace(folder)) else ListRootsResult(roots=[])

    asked = Resolve(client_roots)

    @served.tool(annotations=reads, structured_output=False)
    def recall(roots: Annotated[ListRootsResult, asked], text: str, command: str = "") -> str:
        """What worked before in this project. Give an error, with the command that failed, or a question."""
        with _workspace(folder, roots) as workspace:
            found, warnings = looking_up.look_up(workspace, text, command)
        fenced = lessons.as_data(looking_up.render(found).splitlines(), "hints")
        reply = [lessons.PREFACE, fenced] if found else ["No remedy is on record for that."]
        return "\n".join([*reply, *(f"Warning: {inert(warning, 300)}" for warning in warnings[:3])])

    @served.tool(annotations=adds, structured_output=False)
    def observe(
        roots: Annotated[ListRootsResult, asked],
        description: str,
        workaround: str = "",
        command: str = "",
        error: str = "",
    ) -> str:
        """Note friction that will come back: a sentence, what worked, and the failed command and error."""
        observation = Observation(
            description=description,
            workaround=workaround or None,
            command=command or None,
            error=error or None,
        )
        with _workspace(folder, roots) as workspace:
            warnings = capture.observe(workspace, [observation], agent)
            reply = looking_up.answer(workspace, observation)
        return " ".join(["Noted.", *map(str, warnings), reply]).strip()

    @served.tool(annotations=reads, structured_output=False)
    def problems(roots: Annotated[ListRootsResult, asked]) -> str:
        """This project's costliest open problems, with their remedies."""
        with _workspace(folder, roots) as workspace:
            found = looking_up.ask(workspace, Table.unresolved)[:_MOST_PROBLEMS]
        lines = [
            f"- {it.id}: {it.title} (seen {counted(it.times, 'time')})"
            + (f" {it.label}: {one_line(it.remedy, 300)}" if it.remedy else "")
            for it in found
        ]
        return f"{lessons.PREFACE}\n{lessons.as_data(lines, 'problems')}" if lines else "No open problems."

    return served


@contextmanager
def _workspace(folder: Path, roots: "ListRootsResult") -> Iterator[Workspace]:
    """A new one for each call, since the settings may change. A refusal reaches the agent."""
    from urllib.request import url2pathname

    from mcp.server.mcpserver.exceptions import ToolError

    folders = [folder, *(Path(url2pathname(root.uri.path or "")) for root in roots.roots)]
    try:
        projects = [it for it in map(Workspace, filter(Path.is_dir, folders)) if _is_project(it)]
        if not projects:
            raise RetroError(
                f"this server was started in {folder.resolve()}, which is no project; "
                "register it as `retro -C PROJECT mcp`"
            )
        yield max(projects, key=lambda it: layout.holds_ledger(it.root))
    except (RetroError, OSError) as error:
        raise ToolError(str(error)) from None


def _is_project(workspace: Workspace) -> bool:
    has_a_root = workspace.top is not None or layout.holds_ledger(workspace.root)
    return has_a_root and workspace.root != Path.home().resolve()
