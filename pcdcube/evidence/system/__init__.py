"""`validate`: one calibrated system, and how it is stored."""
