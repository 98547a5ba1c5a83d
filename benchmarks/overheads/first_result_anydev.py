from pathlib import Path

import numpy as np

import anydev

dev = anydev.device("cuda")
saxpy = dev.load(Path(__file__).with_name("saxpy.cl"))["saxpy"]
x, y = dev.upload(np.ones(1024, np.float32)), dev.upload(np.ones(1024, np.float32))
saxpy(y, x, 2.0, 1024, cover=1024)
print(y.numpy().sum(), flush=True)
