"""Writing files so that a crash or a full disk never leaves half of one."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

PARTIAL = ".partial"


def write_atomically(contents: Mapping[Path, bytes]) -> None:
    """Put every file on disk under a hidden name, and only then rename them, in order."""
    staged: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            if path.exists() and not path.is_file():  # Such as /dev/stdout, which must stay.
                path.write_bytes(content)
                continue
            path = path.resolve()
            path.parent.mkdir(parents=True, exist_ok=True)
            staged[path] = path.with_name(f".{os.urandom(8).hex()}{PARTIAL}")
            with staged[path].open("xb") as file:
                if path.exists():  # A private file stays private.
                    shutil.copymode(path, staged[path])
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for path, partial in staged.items():
            partial.replace(path)
    finally:
        for partial in staged.values():
            partial.unlink(missing_ok=True)
