"""Moved to `metrics.report`."""

from retro_ledger.metrics.report import measured

__all__ = ["measured"]
