"""`evaluate`: one model over every vowel and band."""
