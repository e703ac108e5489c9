"""Finds the libraries of NVIDIA's wheels, in whichever folders of sys.path they lie."""

import contextlib
import ctypes
import functools
import os
import sys
from pathlib import Path


def library_folders() -> list[Path]:
    """In the order of imports. Ours comes last, for when Python was not told of it."""
    sites = dict.fromkeys([*(Path(site).absolute() for site in sys.path), Path(__file__).parents[1]])
    return [folder for site in sites for folder in sorted(site.glob("nvidia/*/lib"))]


@functools.cache
def preload() -> None:
    """A running process cannot change its search path, but what is loaded already is found by name."""
    folders = library_folders()
    cudnn = _load("libcudnn.so.9", folders)
    _load("libnccl.so.2", folders)
    if cudnn is None:
        return
    # cuDNN loads these as it needs them, but looks only in its own site-packages.
    own_site = cudnn.parents[2]
    for pattern in ("libcublasLt.so.*", "libnvrtc.so.*"):
        if not any(own_site.glob(f"*/lib/{pattern}")):
            _load(pattern, folders)


def _load(pattern: str, folders: list[Path]) -> Path | None:
    file = next((file for folder in folders for file in sorted(folder.glob(pattern))), None)
    if file is None:
        return None
    try:
        ctypes.CDLL(file.name, mode=os.RTLD_NOLOAD)  # PyTorch may have loaded another copy, and one is enough
    except OSError:
        with contextlib.suppress(OSError):  # the backend says what it lacks, and the CPU needs none of it
            ctypes.CDLL(str(file))
    return file
