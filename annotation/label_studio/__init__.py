"""Label Studio as a voting channel."""
