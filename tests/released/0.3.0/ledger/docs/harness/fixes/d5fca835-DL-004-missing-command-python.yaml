schema_version: "1.0"
title: "`python` is not installed, or not on the agent's PATH"
destination: "project-rule"
entries:
  - "d5fca835:DL-004"
  - "cb48c0c7:DL-005"
staged_at: "2026-12-30T03:19:03.047607Z"
targets:
  - "CLAUDE.md"
expect:
  - "CLAUDE.md holds the change"
before:
  problem: "missing-command-python"
  causes:
    - "missing-command-python"
  commands:
    - "python"
    - "python3"
  ran: 2
  hit: 2
patch: |
  diff --git a/CLAUDE.md b/CLAUDE.md
  new file mode 100644
  index 0000000..a94ab66
  --- /dev/null
  +++ b/CLAUDE.md
  @@ -0,0 +1,3 @@
  +## Rules from retros
  +
  +- Use `python3`; `python` is not on the PATH.
