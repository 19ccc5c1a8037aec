"""Each module is a command under `differentia benchmark`."""
