schema_version: "1.0"
key: "error-the-test-database-has-no-orders-table"
named_at: "2026-12-26T12:36:51.508Z"
merged_into: "unseeded"
