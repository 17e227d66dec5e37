"""Paraver traces as input, their replay, and the POP efficiencies."""
