"""From whatever users pass as X to batches of standardised images."""
