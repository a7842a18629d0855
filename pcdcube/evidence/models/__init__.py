"""Models that turn two samples into a score."""
