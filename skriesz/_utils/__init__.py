"""Helpers that know nothing of textures: checks, joblib, Numba and Fourier grids."""
