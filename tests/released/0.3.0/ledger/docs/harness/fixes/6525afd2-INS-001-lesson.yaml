schema_version: "1.0"
title: "Amounts are whole cents below the view layer"
destination: "lesson"
entries:
  - "6525afd2:INS-001"
staged_at: "2026-09-01T12:00:13Z"
targets:
  - ".agents/lessons/010-amounts-are-whole-cents-below-the-view.md"
base: "1a004a31a1bcb0ce5e03a46ea252cf38034941a5"
expect:
  - ".agents/lessons/010-amounts-are-whole-cents-below-the-view.md holds the change"
patch: |
  diff --git a/.agents/lessons/010-amounts-are-whole-cents-below-the-view.md b/.agents/lessons/010-amounts-are-whole-cents-below-the-view.md
  new file mode 100644
  index 0000000..e197f40
  --- /dev/null
  +++ b/.agents/lessons/010-amounts-are-whole-cents-below-the-view.md
  @@ -0,0 +1,12 @@
  +---
  +id: amounts-are-whole-cents-below-the-view
  +scope:
  +  - "repo"
  +evidence:
  +  - "6525afd2:INS-001"
  +status: proposed
  +version: 1
  +created: "2026-09-01"
  +---
  +
  +Amounts are whole cents.
