schema_version: "1.0"
key: "error-the-test-database-has-no-orders-table"
named_at: "2026-12-26T11:21:02.473Z"
merged_into: "unseeded"
