"""Limits the time and memory of processes, through a job object."""

from __future__ import annotations

import ctypes
import sys
import weakref
from ctypes import c_int64, c_size_t, c_uint32, c_uint64, c_void_p

assert sys.platform == "win32"

from anydev.system.windows._api import check, kernel32

_EXTENDED_LIMIT_INFORMATION = 9
_JOB_TIME, _PROCESS_MEMORY, _DIE_ON_UNHANDLED_EXCEPTION, _KILL_ON_JOB_CLOSE = 4, 256, 1024, 8192
_TICKS_A_SECOND = 10**7
_KILLED = 0xC000013A  # STATUS_CONTROL_C_EXIT

kernel32.CreateJobObjectW.restype = c_void_p


class _Limits(ctypes.Structure):
    """A JOBOBJECT_EXTENDED_LIMIT_INFORMATION."""

    _fields_ = (
        ("process_time", c_int64),
        ("job_time", c_int64),
        ("flags", c_uint32),
        ("working_set", c_size_t * 2),
        ("active_processes", c_uint32),
        ("affinity", c_size_t),
        ("priority_and_scheduling", c_uint32 * 2),
        ("io_counters", c_uint64 * 6),
        ("process_memory", c_size_t),
        ("job_memory", c_size_t),
        ("peaks", c_size_t * 2),
    )


class Job:
    """Processes that end when this object or this process does, and crash with no dialog box."""

    def __init__(self) -> None:
        self._handle = c_void_p(check(kernel32.CreateJobObjectW(None, None)))
        # At exit the system closes it, and until then an exit handler may still compile.
        weakref.finalize(self, kernel32.CloseHandle, self._handle).atexit = False
        self._set(_Limits())

    def add(self, process: int) -> None:
        """Take in the process with this handle, and all that it starts from now on."""
        check(kernel32.AssignProcessToJobObject(self._handle, c_void_p(process)))

    def limit(self, seconds: float, nbytes: int) -> None:
        """Bound the processor time of all together, counted from now, and the memory of each."""
        ticks = int(seconds * _TICKS_A_SECOND)
        self._set(_Limits(flags=_JOB_TIME | _PROCESS_MEMORY, job_time=ticks, process_memory=nbytes))

    def kill(self) -> None:
        """End all of them."""
        kernel32.TerminateJobObject(self._handle, c_uint32(_KILLED))

    def _set(self, limits: _Limits) -> None:
        limits.flags |= _KILL_ON_JOB_CLOSE | _DIE_ON_UNHANDLED_EXCEPTION
        record = ctypes.byref(limits), ctypes.sizeof(limits)
        check(kernel32.SetInformationJobObject(self._handle, _EXTENDED_LIMIT_INFORMATION, *record))


def memory(nbytes: int) -> int:
    """Return the cap on memory that a job gets when it is asked for this one."""
    return nbytes
