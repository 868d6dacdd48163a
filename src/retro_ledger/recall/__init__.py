"""Look a failure or a question up in the ledger, and give what worked."""
