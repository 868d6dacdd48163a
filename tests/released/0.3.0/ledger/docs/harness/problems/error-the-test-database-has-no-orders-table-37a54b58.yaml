schema_version: "1.0"
key: "error-the-test-database-has-no-orders-table"
named_at: "2026-12-26T12:36:58.874Z"
title: "The orders table is not there"
match:
  - error: "no orders table"
examples:
  - command: "sh scripts/test.sh"
    error: "error: the test database has no orders table"
