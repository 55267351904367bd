"""Windows over an image or a volume, and their features."""
