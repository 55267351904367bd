"""The direction of fibres at every pixel."""
