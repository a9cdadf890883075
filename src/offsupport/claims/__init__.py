"""The two papers' claims, each with a verdict that is computed."""
