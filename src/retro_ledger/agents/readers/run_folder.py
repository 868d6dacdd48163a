"""Goes once `learn` calls `loading.read`."""

from retro_ledger.agents.readers.run_logs import read_folder as read

__all__ = ["read"]
