"""The study file, and the runs that it asks for."""
