schema_version: "1.0"
title: "One command should free port 3000 after a crash"
destination: "personal-rule"
entries:
  - "6525afd2:MW-001"
staged_at: "2026-09-01T12:00:15Z"
targets:
  - "CLAUDE.md"
outside:
  folder: "~/.claude"
  repository: null
expect:
  - "CLAUDE.md holds the change"
