"""From measured tokens to the cells of a cube: its axes, settings and assembly."""
