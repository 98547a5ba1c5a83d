from pathlib import Path

import cupy as cp
import numpy as np

saxpy = cp.RawKernel(Path(__file__).with_name("saxpy.cu").read_text(), "saxpy")
x, y = cp.asarray(np.ones(1024, np.float32)), cp.asarray(np.ones(1024, np.float32))
saxpy((4,), (256,), (y, x, np.float32(2), np.int32(1024)))
print(y.get().sum(), flush=True)
