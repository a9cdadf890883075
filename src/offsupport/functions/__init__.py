"""Function classes whose parameters are stacked over runs."""
