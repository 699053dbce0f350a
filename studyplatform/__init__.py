"""Browser-based human studies and per-level baselines for ARC-style benchmarks."""
