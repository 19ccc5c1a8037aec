"""The app's writes, one function for each."""
