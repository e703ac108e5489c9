"""Runs the snugnet program for the scripts in this folder."""

import json
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILT = Path(__file__).resolve().parents[1] / "build" / "snugnet"
MIB = 2**20


@dataclass(frozen=True)
class Job:
    snugnet: str
    model: Path
    options: list[str]

    def run(self, command: str, *arguments: str) -> dict[str, Any]:
        """Returns the command's JSON, or ends the script with its error."""
        line = [self.snugnet, command, str(self.model), *self.options, *arguments, "--json"]
        try:
            done = subprocess.run(line, capture_output=True, check=False, encoding="utf-8", errors="replace")
        except OSError as error:
            sys.exit(f"cannot run {self.snugnet}: {error.strerror}\n  Build it with make, or name it with --snugnet.")
        if done.returncode != 0:
            sys.exit(f"{shlex.join(line)} exited with {done.returncode}:\n{(done.stderr or done.stdout).strip()}")
        result: dict[str, Any] = json.loads(done.stdout)
        return result
