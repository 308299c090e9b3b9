"""Assets that run: their runs, and the channels that hear of their failures."""
