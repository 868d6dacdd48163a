"""Moved to `scan.scanning`."""

from retro_ledger.scan.scanning import scan_evals

__all__ = ["scan_evals"]
