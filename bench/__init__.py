"""The benchmarks, which bench/run starts. Each measures opserve and a peer in one run."""
