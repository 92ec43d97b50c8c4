"""Compile the kernels for a card that need not be present, and print what came out, as JSON."""

import json
import sys
from types import SimpleNamespace

import triton
from torch import float16, float32, float64, int8, int64
from triton.backends.compiler import GPUTarget

from nearkin.search.gpu import triton_kernels as kernels


def compiled(capability, widths):
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_target=lambda: GPUTarget("cuda", capability, 32),
            get_current_device=lambda: 0,
            get_current_stream=lambda device: 0,
        )
    )
    rows = (float16, float16, float32)
    for width in widths:
        for name, each_row in (("screen", False), ("screen each row", True)):
            settings = kernels.screen_settings(width, each_row=each_row)
            yield name, width, kernels.screen.warmup(*rows, float32, 128, grid=(1,), **settings)
        given = (*rows, float32, int64, int64, int8)
        yield "refine", width, kernels.refine.warmup(*given, grid=(1,), **kernels.refine_settings(width))
    for columns in (1, 50):
        given = (float64, float64, int64, int64, float64, 1)
        yield (
            "measure",
            columns,
            kernels.measure.warmup(*given, grid=(1,), **kernels.measure_settings(columns)),
        )


if __name__ == "__main__":
    capability, *widths = map(int, sys.argv[1:])
    json.dump(
        [
            {"name": name, "shared": kernel.metadata.shared, "ptx": kernel.asm["ptx"]}
            for name, _, kernel in compiled(capability, widths)
        ],
        sys.stdout,
    )
