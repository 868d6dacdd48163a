"""The reader of Codex's transcripts."""

from retro_ledger.agents.readers.codex.session import read

__all__ = ["read"]
