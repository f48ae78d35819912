"""Where pods would run and what that costs, worked out with no cluster."""
