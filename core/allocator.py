"""Keeping a process as small as the data that it holds. Left alone, the allocators keep gigabytes that were freed."""

import ctypes
import platform

import pyarrow

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_one_heap() -> None:
    """Otherwise each thread keeps the most that it ever used, which adds half to a large study's memory."""
    pyarrow.set_memory_pool(pyarrow.system_memory_pool())
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def reuse_freed() -> None:
    """For a run or a server. Otherwise each large array is new memory, which the kernel must map and clear."""
    share_one_heap()
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 256 * 2**20)


def release_freed() -> None:
    """For after many small arrays are dropped, since a large one cannot reuse their room."""
    pyarrow.default_memory_pool().release_unused()
    if _GLIBC:
        _GLIBC.malloc_trim(0)
