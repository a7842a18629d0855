"""What a cube or a result is: its dimensions, settings, kinds and stamps."""
