"""Steerable Riesz wavelets, and the transformers built on them."""
