"""Return freed memory to the system.

glibc keeps what each thread frees for that thread's later use. Over the stages of a large fit,
that adds up to more than any one stage needs.
"""

import ctypes
import sys


def release_memory() -> None:
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)
