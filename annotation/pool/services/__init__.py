"""Every write to the pool. Each locks its hypotheses first, and records its history."""
