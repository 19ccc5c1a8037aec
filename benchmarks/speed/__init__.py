"""One benchmark of every feature, through each interface that offers it. See docs/benchmarks.md."""
