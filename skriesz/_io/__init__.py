"""Image and volume files to arrays, with one reader for each format; and maps to files."""

from skriesz._io.files import read_header, read_image, read_region
from skriesz._io.formats import may_have_spacing
from skriesz._io.picture import FilePath, Header, Picture
from skriesz._io.regions import labels_on_grid, region_mask
from skriesz._io.source import Source
from skriesz._io.writing import write_maps

__all__ = [
    "FilePath",
    "Header",
    "Picture",
    "Source",
    "labels_on_grid",
    "may_have_spacing",
    "read_header",
    "read_image",
    "read_region",
    "region_mask",
    "write_maps",
]
