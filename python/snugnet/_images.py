"""Tells files from arrays. Arrays are read through the buffer protocol, so the package needs no NumPy."""

import os
from collections.abc import Iterable
from typing import Any, Protocol

from snugnet.errors import InputError


class Array(Protocol):
    """A NumPy array of uint8: height by width for grey, or height by width by 3 for RGB."""

    @property
    def __array_interface__(self) -> dict[str, Any]: ...


AnyPath = str | os.PathLike[str]
Image = AnyPath | Array


def is_file(image: object) -> bool:
    return isinstance(image, str | os.PathLike)


def one_by_one(images: Any) -> list[Any]:
    """An array of four dimensions holds several images."""
    is_several = isinstance(images, Iterable) and not is_file(images) and getattr(images, "ndim", 4) == 4
    return list(images) if is_several else [images]


def pixels_of(image: Any) -> tuple[bytes, int, int, int]:
    """The bytes, height, width and channels."""
    try:
        view = memoryview(image)
    except TypeError:
        kind = type(image).__name__
        raise TypeError(f"an image is a path or an array, not {kind}\n  numpy.asarray() may convert it.") from None
    if view.format != "B":
        kind = getattr(image, "dtype", view.format)
        raise InputError(f"an image's values are uint8, not {kind}\n  Scale them to 0..255, and use astype('uint8').")
    match view.shape:
        case (height, width):
            return view.tobytes(), height, width, 1
        case (height, width, channels):
            return view.tobytes(), height, width, channels
    raise InputError(f"an image's shape is (height, width) or (height, width, 3), not {view.shape}")
