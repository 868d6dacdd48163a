"""The only callers of git, other programs, locks and YAML."""
