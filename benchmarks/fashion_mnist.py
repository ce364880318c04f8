"""`python -m benchmarks.fashion_mnist`: train the default ConvNetClassifier, and test it once.

Fashion-MNIST is by Han Xiao, Kashif Rasul and Roland Vollgraf of Zalando Research (MIT licence).
Debian's package dataset-fashion-mnist installs it.
"""

import gzip
import sys
import time
from pathlib import Path

import numpy as np

import glassfit
from glassfit.numerics.threads import thread_count

FOLDER = Path("/usr/share/datasets/fashion-mnist")
LEAST_ACCURACY, MOST_SECONDS = 0.91, 600


def load(part):
    """The images and labels of "train" or "t10k"."""
    if not FOLDER.is_dir():
        sys.exit(f"{FOLDER} is missing. Run: apt-get install dataset-fashion-mnist")

    def read(name, header):
        content = gzip.decompress((FOLDER / f"{part}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, dtype=np.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, 28, 28), read("labels-idx1", 8)


def main():
    images, labels = load("train")
    start, cpu_start = time.perf_counter(), time.process_time()
    model = glassfit.ConvNetClassifier(random_state=0, verbose=True).fit(images, labels)
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    accuracy = model.score(*load("t10k"))
    print(
        f"Test accuracy {accuracy:.2%} after {model.n_iter_} epochs, in {seconds:.0f} s "
        f"({cpu_seconds:.0f} s of CPU; threads: {thread_count()})"
    )
    if accuracy < LEAST_ACCURACY or seconds > MOST_SECONDS:
        sys.exit(f"Missed the target of {LEAST_ACCURACY:.0%} within {MOST_SECONDS} s.")


if __name__ == "__main__":
    main()
