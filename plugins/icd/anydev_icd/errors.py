"""OpenCL's error codes, and the exception that carries one."""

from __future__ import annotations

from enum import IntEnum

import anydev


class Code(IntEnum):
    """The codes that the platform returns, without their `CL_`."""

    DEVICE_NOT_FOUND = -1
    DEVICE_NOT_AVAILABLE = -2
    MEM_OBJECT_ALLOCATION_FAILURE = -4
    OUT_OF_RESOURCES = -5
    OUT_OF_HOST_MEMORY = -6
    PROFILING_INFO_NOT_AVAILABLE = -7
    MEM_COPY_OVERLAP = -8
    IMAGE_FORMAT_MISMATCH = -9
    IMAGE_FORMAT_NOT_SUPPORTED = -10
    BUILD_PROGRAM_FAILURE = -11
    MISALIGNED_SUB_BUFFER_OFFSET = -13
    EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST = -14
    COMPILE_PROGRAM_FAILURE = -15
    LINK_PROGRAM_FAILURE = -17
    INVALID_VALUE = -30
    INVALID_DEVICE_TYPE = -31
    INVALID_PLATFORM = -32
    INVALID_DEVICE = -33
    INVALID_CONTEXT = -34
    INVALID_QUEUE_PROPERTIES = -35
    INVALID_COMMAND_QUEUE = -36
    INVALID_HOST_PTR = -37
    INVALID_MEM_OBJECT = -38
    INVALID_IMAGE_FORMAT_DESCRIPTOR = -39
    INVALID_IMAGE_SIZE = -40
    INVALID_SAMPLER = -41
    INVALID_BINARY = -42
    INVALID_BUILD_OPTIONS = -43
    INVALID_PROGRAM = -44
    INVALID_PROGRAM_EXECUTABLE = -45
    INVALID_KERNEL_NAME = -46
    INVALID_KERNEL_DEFINITION = -47
    INVALID_KERNEL = -48
    INVALID_ARG_INDEX = -49
    INVALID_ARG_VALUE = -50
    INVALID_ARG_SIZE = -51
    INVALID_KERNEL_ARGS = -52
    INVALID_WORK_DIMENSION = -53
    INVALID_WORK_GROUP_SIZE = -54
    INVALID_WORK_ITEM_SIZE = -55
    INVALID_GLOBAL_OFFSET = -56
    INVALID_EVENT_WAIT_LIST = -57
    INVALID_EVENT = -58
    INVALID_OPERATION = -59
    INVALID_BUFFER_SIZE = -61
    INVALID_GLOBAL_WORK_SIZE = -63
    INVALID_PROPERTY = -64
    INVALID_IMAGE_DESCRIPTOR = -65
    INVALID_COMPILER_OPTIONS = -66
    INVALID_LINKER_OPTIONS = -67


class Refusal(Exception):
    """A call breaks a rule of OpenCL, or asks for what the platform lacks.

    Attributes:
        code: What the call returns.
        result: The handle that it returns all the same, as a failed link does; else 0.
    """

    def __init__(self, code: Code, cause: str, result: int = 0) -> None:
        super().__init__(cause)
        self.code, self.result = code, result


class Fault(anydev.Error):
    """A checked kernel broke a rule during the call that launched it.

    Its code is not CL_OUT_OF_RESOURCES, after which PyOpenCL would run the kernel a second time.
    """


_CODES: dict[type[BaseException], Code] = {
    Fault: Code.INVALID_OPERATION,
    anydev.OutOfMemoryError: Code.MEM_OBJECT_ALLOCATION_FAILURE,
    MemoryError: Code.OUT_OF_HOST_MEMORY,
    anydev.UnsupportedError: Code.INVALID_OPERATION,
    anydev.TargetError: Code.DEVICE_NOT_AVAILABLE,
}


def code_of(error: BaseException) -> Code:
    """Return the code for any exception. The default is what GPU drivers give for a fault."""
    if isinstance(error, Refusal):
        return error.code
    fitting = (code for kind, code in _CODES.items() if isinstance(error, kind))
    return next(fitting, Code.OUT_OF_RESOURCES)
