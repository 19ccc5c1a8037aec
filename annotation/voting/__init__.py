"""Questions, votes and verdicts, and the campaigns that collect them."""
