"""Writes the files of this folder with NumPy, pandas and the safetensors package.

Run it here, after `pip install numpy pandas safetensors ml_dtypes`.
"""

import ml_dtypes
import numpy as np
import pandas as pd
from safetensors.numpy import save_file

TYPES = "bool uint8 int8 uint16 int16 uint32 int32 uint64 int64 float16 float32 float64 complex64"


def sample(name):
    """Two rows that hold the ends of the type's range."""
    dtype = np.dtype(name)
    if dtype.kind == "b":
        return np.array([[True, False], [False, True]])
    if dtype.kind in "iu":
        return np.array([[np.iinfo(dtype).min, 1], [2, np.iinfo(dtype).max]], dtype)
    if dtype.kind == "c":
        return np.array([[1.5 - 2j, 0], [complex(np.inf, -0.0), 0.1j]], dtype)
    return np.array([[-0.0, np.finfo(dtype).smallest_subnormal], [-np.inf, 1.5]], dtype)


arrays = {name: sample(name) for name in TYPES.split()}
np.savez("types.npz", **arrays)
np.savez_compressed("compressed.npz", **arrays, fortran=np.asfortranarray(arrays["int32"]))
np.save("dates.npy", np.array(["2020-01-01"], "datetime64[D]"))
others = {
    "bfloat16": np.array([-0.0, 1.5, 3.0e38], ml_dtypes.bfloat16),
    "float8": np.ones(2, ml_dtypes.float8_e4m3fn),
    "dense/kernel:0": np.array(7, np.int32),
}
save_file(arrays | others, "types.safetensors", metadata={"format": "np"})
frame = pd.DataFrame({"city": ["Paris, TX", "Oslo"], "low": [1.5, None], "high": [2, 3]})
frame.to_csv("frame.csv.gz", compression={"method": "gzip", "mtime": 0})
