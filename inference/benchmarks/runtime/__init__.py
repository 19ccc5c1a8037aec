"""Times each model role beside its baseline on the current device: `differentia benchmark runtime`."""
