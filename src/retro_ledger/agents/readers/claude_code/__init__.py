"""The reader of Claude Code's transcripts."""

from retro_ledger.agents.readers.claude_code.session import child_files, read

__all__ = ["child_files", "read"]
