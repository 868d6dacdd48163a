"""The coding agents: their names, their transcripts and their hooks."""
