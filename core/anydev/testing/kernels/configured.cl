#include "outer.h"

kernel void configured(global int* out) {
    out[0] = FROM_HEADER;
    out[1] = FROM_DEFINE;
    out[2] = FROM_OPTION;
    out[3] = __LINE__;
}
