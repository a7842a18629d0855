"""Finding shared audio: a transcoded, trimmed or relabelled copy of a recording."""
