"""Compiled loops, from arrays to arrays. The modules that call them hold the mathematics."""
