"""The table from format to reader."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.PpmImagePlugin import PpmImageFile
from PIL.SunImagePlugin import SunImageFile

from skriesz._io import dicom_bytes, dicom_series, itk, nifti, npy, pillow, tiff
from skriesz._io.picture import FilePath, Picture, Wanted


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: str
    signatures: tuple[bytes, ...] = ()
    reader: Callable[[str, Wanted], Picture] | None = None
    """None for images that cannot be read exactly."""
    has_spacing: bool = False

    def read(self, path: str, wanted: Wanted) -> Picture:
        if self.reader is None:
            raise ValueError(
                f"{path} is in a format that skriesz does not read ({self.name}). Convert it to "
                "PNG, TIFF or NIfTI, or read it with another library and pass the array."
            )
        return self.reader(path, wanted)


def _plugin(name: str, suffixes: str, opener: pillow.Opener, *signatures: bytes) -> Format:
    """Unlike `Image.open`, a plugin's own class leaves the size limit to us."""
    return Format(name, suffixes, signatures, partial(pillow.read, opener=opener))


_TIFF_SUFFIXES = ".tif .tiff .btf .tf2 .tf8 .lsm .stk .svs .ndpi .scn .qptiff"
DICOM = Format("DICOM", ".dcm .dicom .ima", (), dicom_series.read, True)
OTHER = Format("Pillow's other formats", ".webp .avif .tga .pcx .psd .qoi .sgi", (), pillow.read)
_NIFTI = Format("NIfTI", ".nii .nii.gz .nii.bz2", (), nifti.read, True)
_MISNAMED_NIFTI = Format("NIfTI under another name: rename it to end in .nii", "")
_CAMERA_RAW = Format("camera raw", ".arw .cr2 .cr3 .dng .nef")
_FORMATS = (
    _plugin("PNG", ".png", PngImageFile, b"\x89PNG"),
    _plugin("JPEG", ".jpg .jpeg .jpe .jfif .mpo", JpegImageFile, b"\xff\xd8\xff"),
    _plugin("JPEG 2000", ".jp2 .j2k", Jpeg2KImageFile, b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51"),
    _plugin("BMP", ".bmp", BmpImageFile, b"BM"),
    _plugin("GIF", ".gif", GifImageFile, b"GIF8"),
    _plugin("PPM", ".pbm .pgm .ppm .pnm", PpmImageFile, b"P4", b"P5", b"P6"),
    _plugin("Sun raster", ".ras", SunImageFile, b"\x59\xa6\x6a\x95"),
    OTHER,
    Format("TIFF", _TIFF_SUFFIXES, (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), tiff.read, True),
    _NIFTI,
    Format("NRRD", ".nrrd .nhdr", (b"NRRD0",), itk.read_nrrd, True),
    Format("MetaImage", ".mha .mhd", (b"ObjectType = Image",), itk.read_metaimage, True),
    DICOM,
    Format("NumPy", ".npy", (b"\x93NUMPY",), npy.read),
    _CAMERA_RAW,
    Format("FITS", ".fits .fit .fts", (b"SIMPLE  =",)),
    Format("raw samples", ".raw .zraw"),
    Format("Analyze, or another header and data pair", ".img"),
    Format("FreeSurfer MGH", ".mgh .mgz"),
    Format("MINC", ".mnc"),
    Format("GIPL", ".gipl"),
    Format("HEIF", ".heic .heif"),
    Format("JPEG XL", ".jxl"),
    Format("OpenEXR", ".exr"),
    Format("MRC", ".mrc"),
    Format("a microscope's own", ".czi .dm3 .dm4 .lif .nd2"),
)
_BY_SUFFIX = {suffix: row for row in _FORMATS for suffix in row.suffixes.split()}


def format_by_name(path: FilePath) -> Format | None:
    stem, dot, suffix = os.fspath(path).lower().rpartition(".")
    return _BY_SUFFIX.get(stem[-4:] + dot + suffix) or _BY_SUFFIX.get(dot + suffix)


def format_of(path: str) -> Format:
    """A file's format, by its first bytes before its name, which is often wrong."""
    named = format_by_name(path)
    try:
        start = dicom_bytes.start_of(path)
    except OSError:
        if os.path.isdir(path):
            return DICOM
        if named is _NIFTI:  # Its reader first says whether its extra is missing.
            return named
        raise
    if named is _CAMERA_RAW:  # They start as TIFFs do, with a preview.
        return named
    if dicom_bytes.has_signature(start):
        return DICOM
    for row in _FORMATS:
        if start.startswith(row.signatures):
            return row
    if named is not _NIFTI and (start[344:348] == b"n+1\0" or start[4:8] == b"n+2\0"):
        return _MISNAMED_NIFTI
    # A MetaImage need not start with its signature, but for the rest its absence says no.
    return named if named and (not named.signatures or named.name == "MetaImage") else OTHER


def may_have_spacing(path: FilePath) -> bool:
    """False if files of this name carry no spacing. Opens nothing."""
    named = format_by_name(path)
    return named is None or named.has_spacing or named.reader is None
