"""The kinds of feature that models score, and pooling cells into samples."""
