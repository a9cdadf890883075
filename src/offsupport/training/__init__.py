"""Solvers for the minimax objectives."""
