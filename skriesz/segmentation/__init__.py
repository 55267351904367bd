"""Labels for every pixel, from strokes, from label images or from none."""
