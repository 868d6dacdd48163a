"""`retro check`: faults in the ledger's files, and advice on how a project is wired in."""
