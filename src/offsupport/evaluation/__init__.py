"""Exact evaluation of policies."""
