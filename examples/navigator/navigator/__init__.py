"""Finds a fixed-wing aircraft's position by matching its camera to satellite tiles."""
