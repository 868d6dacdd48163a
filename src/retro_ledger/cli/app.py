"""Every command at once, for whatever lists them."""

from retro_ledger.cli.assembly import assembled

app = assembled()
