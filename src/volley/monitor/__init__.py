"""`/metrics` for Prometheus, and `/healthz`. `docs/operations.md` lists the metrics."""
