"""The one-call classifier, its last step, and its maps of large images."""
