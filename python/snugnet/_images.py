"""Tells files from pixels. Arrays are read through the buffer protocol, so the package needs no NumPy and no Pillow."""

import os
from collections.abc import Iterable
from typing import Any, Protocol

from snugnet.errors import InputError


class Array(Protocol):
    """A NumPy array of uint8, height by width for grey or height by width by 3 for RGB; or a PIL image."""

    @property
    def __array_interface__(self) -> dict[str, Any]: ...


AnyPath = str | os.PathLike[str]
Image = AnyPath | Array


def is_file(image: object) -> bool:
    return isinstance(image, (str, os.PathLike))


def is_several(images: object) -> bool:
    """An array of four dimensions holds several images."""
    return getattr(images, "ndim", 4) == 4 and isinstance(images, Iterable) and not is_file(images)


def one_by_one(images: Any) -> list[Any]:
    return list(images) if is_several(images) else [images]


def pixels_of(image: Any) -> memoryview:
    """Of bytes, in two or three dimensions. An array is not copied."""
    if hasattr(image, "getbands"):
        return _pixels_of_pil(image)
    try:
        view = memoryview(image)
    except TypeError:
        kind = type(image).__name__
        raise TypeError(
            f"an image is a path, an array or a PIL image, not {kind}\n  numpy.asarray() may convert it."
        ) from None
    if view.format != "B":
        kind = getattr(image, "dtype", view.format)
        raise InputError(f"an image's values are uint8, not {kind}\n  Scale them to 0..255, and use astype('uint8').")
    if view.ndim not in (2, 3):
        raise InputError(f"an image's shape is (height, width) or (height, width, 3), not {view.shape}")
    return view


def _pixels_of_pil(image: Any) -> memoryview:
    if image.mode.startswith(("I", "F")):  # convert() would clip them, not scale them
        raise InputError(
            f"a PIL image of mode {image.mode} has more than 8 bits\n  Scale it to 0..255, or give its path."
        )
    if 0 in image.size:
        raise InputError(f"a PIL image of size {image.size} has no pixels")
    if image.mode not in ("L", "RGB"):
        image = image.convert("RGB")
    pixels: memoryview = memoryview(image.tobytes()).cast("B", (image.height, image.width, len(image.mode)))
    return pixels
