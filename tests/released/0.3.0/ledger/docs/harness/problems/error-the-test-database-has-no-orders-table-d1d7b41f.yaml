schema_version: "1.0"
key: "error-the-test-database-has-no-orders-table"
named_at: "2026-12-30T03:19:03.274Z"
title: "The orders table is not there"
match:
  - error: "no orders table"
examples:
  - command: "sh scripts/test.sh"
    error: "error: the test database has no orders table"
