key: no-library
title: This crate has no library
remedy: Use `cargo test --bins`
match:
  - error: no library targets found
