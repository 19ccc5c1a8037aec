"""Two-way synchronization with Label Studio. `runner.run_sync` is the entry point."""
