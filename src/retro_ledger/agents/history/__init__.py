"""Every past session of a repository, wherever it is kept."""
