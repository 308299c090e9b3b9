"""What `apply`, `export`, `explain`, `check_failures` and `import_runs` do, here or for a client."""
