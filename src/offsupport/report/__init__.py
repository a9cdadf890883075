"""Figures made from stored results."""
