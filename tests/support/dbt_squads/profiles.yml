shop:
  target: test
  outputs:
    test: {type: duckdb, path: warehouse.duckdb, threads: 1}
