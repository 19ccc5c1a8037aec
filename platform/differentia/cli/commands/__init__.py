"""Each module is a command: it defines `app`, and imports anything slow inside its functions."""
