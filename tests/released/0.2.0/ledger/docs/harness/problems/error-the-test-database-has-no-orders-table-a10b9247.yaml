schema_version: "1.0"
key: "error-the-test-database-has-no-orders-table"
named_at: "2026-12-26T08:54:10.613Z"
merged_into: "unseeded"
