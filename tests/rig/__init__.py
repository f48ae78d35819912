"""Real components on loopback, and what the tests share."""
