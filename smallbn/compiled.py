"""The one way that kernels are compiled."""

import gc
import hashlib
import logging
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, cgutils, event
from numba.core.runtime import rtsys
from numba.extending import intrinsic

logger = logging.getLogger(__name__)

F = TypeVar("F", bound=Callable[..., Any])

wide = cast(Callable[[Any], int], np.int64)
"""In a kernel, `int` keeps an integer's width, and each width compiles its callee again."""
flag = cast(Callable[[bool], bool], np.bool_)
"""Likewise, a literal `True` would."""
unsigned = cast(Callable[[Any], int], np.uint64)
"""An index that cannot be negative spares a kernel the check for one."""


@intrinsic  # type: ignore[untyped-decorator]
def count_bits(_: Any, word: Any) -> Any:
    return word(word), lambda _, builder, __, values: builder.ctpop(values[0])


@intrinsic  # type: ignore[untyped-decorator]
def first_bit(_: Any, word: Any) -> Any:
    """The place of the lowest bit that is set."""
    return word(word), lambda _, builder, __, values: builder.cttz(values[0], cgutils.false_bit)


class _Notice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once. Numba sends this event only when its disk cache has missed."""

    outlook = "Later runs will reuse them."
    given = False

    def on_start(self, compilation: Any) -> None:
        if not self.given and hasattr(compilation.data["dispatcher"], "is_smallbn_kernel"):
            self.given = True
            # Where nobody has set logging up, as in a notebook, only warnings are shown.
            level = logging.INFO if logger.hasHandlers() else logging.WARNING
            logger.log(level, "Compiling kernels, for up to half a minute. %s", self.outlook)

    def on_end(self, compilation: Any) -> None:
        pass


class _CollectorPause(event.Listener):  # type: ignore[misc]
    """Python's garbage collector would take a sixth of the compiling time."""

    paused_for: object = None

    def on_start(self, compilation: Any) -> None:
        if gc.isenabled() and hasattr(compilation.data["dispatcher"], "is_smallbn_kernel"):
            self.paused_for = compilation.data
            gc.disable()

    def on_end(self, compilation: Any) -> None:
        if compilation.data is self.paused_for:
            self.paused_for = None
            gc.enable()


_notice = _Notice()
event.register("numba:compile", _notice)
event.register("numba:compile", _CollectorPause())


@cache
def _digest_of_kernels() -> bytes:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("[!.]*.py")))
    compiled = (text for text in sources if b"smallbn.compiled" in text or b"from numba" in text)
    return hashlib.sha256(b"".join(compiled)).digest()


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        """Numba watches a kernel's own file only, and would keep the old code of what it calls."""
        super().__init__(function)
        self._cache_file._source_stamp = (self._cache_file._source_stamp, _digest_of_kernels())

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import its whole compiler, and SciPy. Stored code needs neither."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


_jit = partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)


def kernel(function: F) -> F:
    """Compile `function` on first use, keep it on disk, and release the GIL while it runs.

    It can allocate nothing, and so is spared reference counting.
    """
    compiled = _jit(function)
    try:
        # Beside the source or, if that is read-only, in the user's cache folder.
        compiled._cache = _Cache(function)
    except RuntimeError:
        _notice.outlook = "To keep them for later runs, set NUMBA_CACHE_DIR to a writable folder."
    compiled.is_smallbn_kernel = True
    return cast(F, compiled)


def subroutine(function: F) -> F:
    """A kernel that only other kernels call. Without a Python entry it compiles faster."""
    return cast(F, _jit(function, no_cpython_wrapper=True))


def inlined(function: F) -> F:
    """A subroutine for hot loops, where passing its arrays would cost more than its work."""
    return cast(F, _jit(function, no_cpython_wrapper=True, forceinline=True))


def section(function: F) -> F:
    """A part of one kernel. It is pasted in, so that what it calls is not compiled once more."""
    return cast(F, _jit(function, inline="always"))
