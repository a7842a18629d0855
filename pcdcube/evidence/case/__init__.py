"""`compare`: one case, its checks and its wording."""
