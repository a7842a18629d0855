"""Decoding recordings, and finding vowels in them."""
