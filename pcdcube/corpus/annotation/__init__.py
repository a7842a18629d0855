"""Label files, and the alphabets of their labels."""
