"""Search by example among indexed textures."""
