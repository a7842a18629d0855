"""From manifests, labels, audio and tables to a cube."""
