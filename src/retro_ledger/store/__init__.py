"""The ledger on disk: buffers, retros, fixes, lessons and older formats."""
