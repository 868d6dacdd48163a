"""Advice on how a project is wired into the loop."""

from retro_ledger.workspace import Workspace


def advice(workspace: Workspace) -> list[str]:
    return []
