"""How work gets run: phases, checkpoints, atomic output and launchers."""
