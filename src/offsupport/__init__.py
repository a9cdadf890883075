"""Reproducible studies of offline reinforcement learning when the data does not cover the environment."""
