"""Finding defects in a textured surface, from good samples alone."""
