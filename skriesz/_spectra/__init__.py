"""What every family of filters needs of a batch: its spectra, and how its regions cover a grid."""
