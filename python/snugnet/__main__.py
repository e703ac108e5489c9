"""The `snugnet` command: Python finds NVIDIA's wheels, and makes way for the native program.

Only PyTorch's models are planned here.
"""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from snugnet import _torch_command
from snugnet._nvidia import library_folders


def main() -> NoReturn:
    models = tuple(f"{library}:" for library in _torch_command.LIBRARIES)
    if sys.argv[1:2] == ["plan"] and any(word.startswith(models) for word in sys.argv):
        sys.exit(_torch_command.main(sys.argv[2:]))
    folders = [os.environ.get("LD_LIBRARY_PATH"), *map(str, library_folders())]
    if any(folders):
        os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))
    # Python ignores these two, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    program = str(Path(__file__).with_name("snugnet"))
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
