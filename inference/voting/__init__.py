"""Vote aggregation rules, shared by the server and the benchmarks."""
