#include "common.h"

TEST(irreducible) {
    uint x = IN(0), n = 0;
    if (x & 1) goto second;
first:
    x = x * 5 + 1, n++;
second:
    x ^= x >> 3, n += 2;
    if (n < 20 && (x & 7)) goto first;
    OUT(0) = x, OUT(1) = n;
}

TEST(duffs_device) {
    uint count = IN(0) % 23 + 1, rounds = (count + 3) / 4, sum = 0;
    global const uint* p = in + ID;
    switch (count % 4) {
    case 0: do { sum += *p++;
    case 3:      sum ^= *p++;
    case 2:      sum -= *p++;
    case 1:      sum = sum * 3 + *p++;
            } while (--rounds > 0);
    }
    OUT(0) = sum, OUT(1) = p - in;
}

TEST(state_machine) {
    enum { START, NUMBER, WORD, DONE = 1000 } state = START;
    uint tokens = 0, k = 0;
    while (state != DONE) {
        uchar c = IN(k++) >> 9;
        switch (state) {
        case START:
            if (c < 16) continue;
            state = c & 1 ? NUMBER : WORD;
            /* falls through */
        case NUMBER:
            tokens += c;
            if (c > 200) break;
        default:
            tokens *= 7;
            state = k > 9 ? DONE : c % 3;
        }
    }
    OUT(0) = tokens, OUT(1) = k;
}

TEST(switch_tables) {
    uint r;
    switch (IN(0) % 9) {
    case 0: r = 17; break;
    case 1: r = 4; break;
    case 2: r = 99; break;
    case 3: r = 1234; break;
    case 5: r = 8; break;
    case 6: r = 31; break;
    default: r = 2;
    }
    switch ((long)in[0] % 3 << 40) {
    case 1L << 40: r += 5; break;
    case 2L << 40: r *= 3; break;
    }
    switch ((char)IN(1)) {
    case -128 ... -1: r = ~r; break;
    case 'a': case 'e': return;
    }
    OUT(0) = r;
}

TEST(leaving_nested_loops) {
    int i, j = -1, k = -1;
    for (i = 0; i < 5; i++)
        for (j = 0; j < (IN(i) & 7); j++) {
            for (k = j; k < 6; k++) {
                uint x = IN(i + j + k);
                if (x % 41 == 0) goto found;
                if (x % 43 == 0) return;
                if (x % 7 == 0) goto next;
            }
            OUT(3) += k;
        next:;
        }
found:
    OUT(0) = i, OUT(1) = j, OUT(2) = k, OUT(4) = in[i];
}

TEST(binary_search) {
    uint wanted = IN(0) % 5000;
    int low = 0, high = 999, at = -1;
    while (low <= high) {
        int middle = (low + high) >> 1;
        uint key = middle * 5 + in[middle] % 5;
        if (key == wanted) { at = middle; break; }
        if (key < wanted) low = middle + 1; else high = middle - 1;
    }
    OUT(0) = at, OUT(1) = low;
}

TEST(idle_lanes_touch_nothing) {
    global const uint* p = ID % 3 ? 0 : in + ID;
    if (p) OUT(0) = *p;
    if (ID >= 5) OUT(1) = in[ID - 5];
    if (in[0] == in[1]) OUT(2) = in[1L << 40];
    long divisor = IN(1) % 3;
    if (divisor) OUT(3) = (long)IN(2) * 12345 / divisor;
    if (IN(3) == in[4095] + 1) for (;;) OUT(4)++;
}

TEST(narrow_indices_wrap) {
    uchar a = get_global_id(0) + 250;
    char b = get_global_id(0) + 120;
    ushort c = 3 - get_global_id(0);
    uint d = (uint)get_global_id(0) - 3;
    OUT(0) = in[a], OUT(1) = (in + 128)[b], OUT(2) = in[c >> 4], OUT(3) = in[d % 1000];
    OUT(4) = d < 4096 ? in[d] : 7;
    OUT(5) = in[clamp(ID - 5, 0, 70)] + in[ID / 12] + in[ID % 12] + in[ID ^ 8] + in[ID ^ 1];
    int near = INT_MAX - 4 + (uint)get_global_id(0);
    OUT(6) = in[((long)near - (int)get_global_id(0) >> 32) & 1023];
    OUT(7) = in[4000 - ID] + in[4000 - 2 * ID] + in[3 * ID];
}

TEST(tests_of_the_index) {
    int x = get_global_id(0), limit = in[0] % 40 + 16;
    if (x < limit) OUT(0) = 1;
    if (x != limit && 2 * x >= 32) OUT(1) = IN(0);
    if (x <= 15 || x == 47) OUT(2) = IN(1); else OUT(3) = IN(2);
    if ((uint)x - 20 > in[1]) OUT(4) = IN(3);
    if ((int)(x + 0x7fffffe5u) < limit) OUT(5) = IN(4);
    if ((uchar)(x + 230) >= (uchar)limit) OUT(6) = IN(5);
    if ((int)(x + 0x7fffffe5u) < (long)in[2] << 3) OUT(5) += IN(7);
    if (get_global_id(0) + 1 > limit) OUT(7) = IN(6);
}

TEST(division) {
    int a = IN(0), b = (int)IN(1) >> (IN(2) & 31) | 2;
    OUT(0) = a / b, OUT(1) = a % b, OUT(2) = (uint)a / (uint)b, OUT(3) = (uint)a % (uint)b;
    OUT(4) = (char)a / (char)b + (ushort)a % (ushort)b;
    int4 q = (int4)(a, ~a, INT_MIN, INT_MAX) / b;
    OUT(5) = q.x ^ q.y ^ q.z ^ q.w;
    OUT(6) = upsample(a, IN(3)) / b >> 7, OUT(7) = upsample(IN(4), IN(3)) % 1000003;
}

TEST(lock_free_sums) {
    volatile global uint* total = out;
    uint old, mine = IN(0) & 255;
    do old = *total; while (atomic_cmpxchg(total, old, old + mine) != old);
    atomic_max(out + 1, IN(1));
    atomic_inc(out + 2 + IN(2) % 5);
}

TEST(nothing) {}
