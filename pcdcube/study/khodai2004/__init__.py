"""Khodai-Joopari, Clermont & Barlow 2004: where in the spectrum speakers differ."""
