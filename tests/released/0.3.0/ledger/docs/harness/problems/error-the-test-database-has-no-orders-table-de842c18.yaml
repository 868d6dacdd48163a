schema_version: "1.0"
key: "error-the-test-database-has-no-orders-table"
named_at: "2026-12-30T03:19:01.910Z"
merged_into: "unseeded"
