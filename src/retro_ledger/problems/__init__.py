"""The ledger's entries as ranked problems, and the decisions made about them."""
