"""Texture collections on disk, and generated textures."""

from skriesz.datasets._folder import load_image_folder
from skriesz.datasets._generated import make_textures
from skriesz.datasets._outex import load_outex

__all__ = ["load_image_folder", "load_outex", "make_textures"]
