"""arrays.py ROUNDS: trains a small network and clusters its output, with numpy. Prints seconds."""
import os
from typing import Any

from rounds import run_rounds  # type: ignore[import]

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or its time is that of the busiest core
import numpy  # noqa: E402


def train(inputs: Any, goals: Any, first: Any, second: Any) -> Any:
    hidden = numpy.tanh(inputs @ first)
    error = hidden @ second - goals
    first -= 1e-4 * inputs.T @ (error @ second.T * (1 - hidden**2))
    second -= 1e-4 * hidden.T @ error
    return hidden


def cluster(points: Any) -> Any:
    distances = numpy.linalg.norm(points[:, None] - points[None, :8], axis=2)
    return numpy.unique(distances.argmin(axis=1)), numpy.percentile(distances, 90)


SHAPES = (512, 128), (512, 8), (128, 64), (64, 8)
ARRAYS = [numpy.random.default_rng(1).normal(size=shape) for shape in SHAPES]
run_rounds(lambda _: cluster(train(*ARRAYS)))
