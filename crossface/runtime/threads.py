"""The limits that keep processes from oversubscribing the cores, or wasting time on memory."""

import os


def cores() -> int:
    """The cores that this process may use, within affinity masks and container quotas."""
    from joblib import cpu_count

    return cpu_count()


def steady_blas() -> None:
    """One BLAS thread. Its sums round by the thread count, and results must not follow --jobs."""
    from threadpoolctl import threadpool_limits

    os.environ.update(OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")  # for those that load later
    threadpool_limits(1, "blas")


def limit_threads(count: int) -> None:
    """Hold every numerical library in this process to `count` threads."""
    import cv2

    from crossface.runtime.networks import set_threads

    steady_blas()
    os.environ["OMP_NUM_THREADS"] = str(count)
    cv2.setNumThreads(count)
    set_threads(count)


def keep_freed_memory() -> None:
    """glibc returns each image's buffers to the kernel, until it has freed a larger block."""
    import numpy as np

    np.empty(31 << 20, np.uint8)
