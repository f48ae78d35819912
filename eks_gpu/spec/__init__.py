"""What the user asked for: models, derived values and rules. Nothing here imports jsii."""
