"""Moved to `cli.commands.scan`."""

from retro_ledger.cli.commands.scan import metrics

__all__ = ["metrics"]
