"""What the command does beside running a study."""
