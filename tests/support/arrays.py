"""An array library made for the tests, with DLPack's exchange table and a current stream."""

import ctypes
from ctypes import POINTER, PYFUNCTYPE, c_char_p, c_int, c_void_p, py_object

from anydev.memory.exchange import dlpack

GPU = (2, 0)


@PYFUNCTYPE(c_int, py_object, POINTER(c_void_p))
def _export(array, out):
    capsule = array.__dlpack__(max_version=(1, 0))
    out[0] = ctypes.addressof(dlpack.contents(capsule))
    dlpack._rename(capsule, dlpack._NAMES[dlpack.Versioned][1])
    return 0


@PYFUNCTYPE(c_int, c_int, c_int, POINTER(c_void_p))
def _current_stream(kind, index, out):
    out[0] = Array.stream
    return 0


_NAME = b"dlpack_exchange_api"
_FUNCTIONS = [ctypes.cast(each, c_void_p).value for each in (_export, _current_stream)]
_TABLE = (c_void_p * 7)(1 | 3 << 32, None, None, _FUNCTIONS[0], None, None, _FUNCTIONS[1])
_new_capsule = PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class Streamless:
    """A NumPy array's memory, said to be on some DLPack device."""

    def __init__(self, data, place=GPU):
        self.data, self.place, self.shape = data, place, data.shape

    def __dlpack_device__(self):
        return self.place

    def __dlpack__(self, *, stream=None, max_version=None):
        capsule = self.data.__dlpack__(max_version=max_version)
        tensor = dlpack.contents(capsule).tensor
        tensor.device_type, tensor.device_id = self.place
        return capsule


class Array(Streamless):
    """The same, from a library whose current stream is `Array.stream`."""

    stream = 0
    __dlpack_c_exchange_api__ = _new_capsule(_TABLE, _NAME, None)
