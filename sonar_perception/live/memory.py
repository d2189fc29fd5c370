"""Keeping a long-lived process small under glibc. With another C library these do nothing."""

import ctypes

M_ARENA_MAX = -8  # From malloc.h.


def use_one_heap() -> None:
    """Call it before any thread starts. Else what one thread has freed is of no use to the next."""
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        set_option(M_ARENA_MAX, 1)


def release_freed_memory() -> None:
    """Building sessions and fitting leave megabytes of freed arrays in the heap."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
