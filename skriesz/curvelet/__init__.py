"""Curvelets: the frequency tiling, the transform by wrapping, alignment, and features."""
