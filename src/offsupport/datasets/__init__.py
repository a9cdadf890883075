"""Behaviour policies, coverage and sampling."""
