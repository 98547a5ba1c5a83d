// Time. There is no cycle counter that the threads of a block share.
// Prelude for: clock(64|_t)?|__nanosleep
#pragma once

typedef long clock_t;
__device__ clock_t clock() ANYDEV_LACKS("the cycle counter clock()");
__device__ long long clock64() ANYDEV_LACKS("the cycle counter clock64()");

// CUDA allows any sleep from none to twice the time. A loop around it must still reread memory.
inline void __nanosleep(unsigned) { __anydev_block_fence(); }
