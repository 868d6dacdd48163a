import asyncio
import os
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters, stdio_client
from mcp.types import ListRootsResult, Root

from retro_ledger.cli.commands.mcp import server

from sessions import MISSING, known_problem
from support import COMMAND


def test_an_agent_recalls_observes_and_lists_over_stdio(project):
    known_problem(project)
    arguments = [*COMMAND[1:], "mcp", "--agent", "codex"]
    started = StdioServerParameters(
        command=COMMAND[0], args=arguments, cwd=project.root, env=dict(os.environ)
    )

    async def talk():
        async with Client(stdio_client(started)) as client:

            async def call(tool, **given):
                result = await client.call_tool(tool, given)
                return result.is_error, result.content[0].text

            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == ["recall", "observe", "problems"]
            assert "What worked: Use python3" in (await call("recall", text=MISSING, command="python x"))[1]
            assert await call("recall", text="jq is missing") == (False, "No remedy is on record for that.")
            assert "Only python3 exists (seen 1 time)" in (await call("problems"))[1]
            assert (
                "Seen in 1 retro" in (await call("observe", description="No python here", error=MISSING))[1]
            )
            refused, why = await call("observe", description="short")
            assert refused and "10" in why

    asyncio.run(talk())
    assert [(it.agent, it.description) for it in project.ledger.pending().entries] == [
        ("codex", "No python here")
    ]


@pytest.mark.parametrize("offers_roots", [True, False])
def test_started_in_a_home_folder_it_asks_the_client_for_the_project_or_refuses(project, home, offers_roots):
    known_problem(project)

    async def roots(context):
        return ListRootsResult(roots=[Root(uri=project.root.as_uri())])

    async def observe():
        async with Client(
            server(home, "codex"), list_roots_callback=roots if offers_roots else None
        ) as client:
            result = await client.call_tool("observe", {"description": "No python here", "error": MISSING})
            return result.content[0].text

    assert ("Use python3" if offers_roots else "retro -C PROJECT mcp") in asyncio.run(observe())
    assert not (home / "docs").exists()


def test_without_the_extra_it_says_what_to_install(project):
    script = "import sys; sys.modules['mcp'] = None; from retro_ledger.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "mcp"], cwd=project.root, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "retro-ledger[mcp]" in done.stderr
