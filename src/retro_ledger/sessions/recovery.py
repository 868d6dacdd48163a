"""The old name of `diagnose`."""

from retro_ledger.sessions.diagnosis import diagnose as recovery

__all__ = ["recovery"]
