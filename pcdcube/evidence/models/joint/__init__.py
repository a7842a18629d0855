"""The default model: all vowels of a sample together, in unknown recording conditions."""
