"""Smooths images in worker processes, and then asks its own trace where the time went.

KYMO_OUTPUT=trace python examples/image_statistics.py
"""

import os
from concurrent.futures import ProcessPoolExecutor

import kymotrace
import numpy


@kymotrace.region
def smooth(image):
    neighbours = [numpy.roll(image, step, axis) for step in (-1, 1) for axis in (0, 1)]
    return (image + sum(neighbours)) / 5


def contrast(side):
    kymotrace.name_process("worker")
    image = numpy.random.default_rng(side).random((side, side))
    with kymotrace.region("image", shape=image.shape):
        for _ in range(10):
            image = smooth(image)
            kymotrace.counter("contrast", image.std())
    return image.std()


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        print(f"highest contrast: {max(pool.map(contrast, range(100, 500, 50))):.3f}")

    regions = kymotrace.load(os.environ["KYMO_OUTPUT"]).region
    regions["ms"] = (regions.endtime - regions.time) / 1e6
    print(regions.groupby("name").ms.agg(["count", "sum"]))
