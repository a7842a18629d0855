"""From a manifest of recordings to a cube."""
