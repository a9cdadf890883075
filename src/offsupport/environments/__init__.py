"""Finite environments, and the adapters that load them."""
