"""Image and volume files to arrays, with one reader for each format."""
