/* Which bytes of the device's buffers have been written. Any thread may call these.
 *
 * Memory that is not tracked counts as written. A page is 4096 bytes at a multiple of 4096, and may
 * hold several allocations. Bit i % 8 of bits[i / 8] is 1 if its byte i has been written.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool all_written(uintptr_t start, size_t size);
/* Returns true if the whole page has been written, and then need not fill `bits`. */
bool read_written(uintptr_t page, uint8_t bits[512]);
/* Stores the bits of the tracked bytes that `changed` has a 1 for. */
void update_written(uintptr_t page, const uint8_t changed[512], const uint8_t bits[512]);
