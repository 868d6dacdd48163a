"""Whether a commit's files still hold a fix."""
