"""How kernels are compiled."""

import gc
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import overload
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

# numba's cache notices a change to a kernel's own file, but not to the functions that it takes from others.
_SOURCES = zlib.crc32(b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))))
# Reference counting (_nrt) is off: kernels allocate nothing, and counting would run for every coordinate.
_OPTIONS = {"fastmath": {"contract", "reassoc", "nsz"}, "error_model": "numpy", "_nrt": False}
_INNER = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, **_OPTIONS}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    function.__qualname__ += f"_{_SOURCES:08x}"  # names the cache's files
    return cast(Function, numba.njit(cache=True, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function))


def inner(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(**_INNER)(function))


def stage(function: Function) -> Function:
    """Paste a function into its one caller, which spares compiling it on its own as well."""
    return cast(Function, numba.njit(inline="always")(function))


def by_form(for_array: Callable[..., Result], for_tuple: Callable[..., Result]) -> Callable[..., Result]:
    """One inner function of two, chosen by its first argument. Only the form in use is compiled."""

    def function(*arguments: Any) -> Result:
        raise TypeError("Only kernels can call this function.")

    @overload(function, jit_options=_INNER, strict=False)  # type: ignore[untyped-decorator]
    def choose(*kinds: Any) -> Callable[..., Result]:
        return for_array if isinstance(kinds[0], numba.types.Array) else for_tuple

    return function


class _PauseCollector(event.Listener):  # type: ignore[misc]
    """Compiling our kernels makes millions of objects, and searching them for garbage would add a tenth."""

    paused_for = None

    def on_start(self, compilation: event.Event) -> None:
        dispatcher = compilation.data["dispatcher"]
        if gc.isenabled() and str(dispatcher.py_func.__module__).startswith("baseliner."):
            self.paused_for = dispatcher
            gc.disable()

    def on_end(self, compilation: event.Event) -> None:
        if compilation.data["dispatcher"] is self.paused_for:
            self.paused_for = None
            gc.enable()


event.register("numba:compile", _PauseCollector())
