"""Exact dynamic programming on finite models."""
