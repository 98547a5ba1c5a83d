"""The corpus: each kernel's launch, its right result, and the fault that it has until mended."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sanitizer.records import Alias, Array, Case, Empty, Fault, Topic

from anydev import Local

LOCAL, WITHIN, BETWEEN, WARP, FLAGS, FENCE, COPY = list(Fault)[:7]
UNSET_LOCAL, UNSET_BUFFER, BARRIER, MASK, BOUNDS = list(Fault)[7:]


def zeros(count: int, dtype: str = "int32") -> Array:
    return np.zeros(count, dtype)


def in_any_order(expected: Array) -> Callable[[Array], bool]:
    return lambda result: np.array_equal(np.sort(result), np.sort(expected))


def per_key(combine: np.ufunc, keys: Array, values: Any, count: int) -> Array:
    result = zeros(count)
    combine.at(result, keys, values)
    return result


def shuffled(count: int) -> Array:
    return np.random.default_rng(0).permutation(count).astype("int32") + 1


# No two inputs are equal and none is 0, so that racing writes differ.
ID, X, WIDE = np.arange(128), shuffled(128), shuffled(256)
F, ROWS, SQUARE = X.astype("float32"), X.reshape(2, 64), WIDE.reshape(16, 16)
OUT, FOUT, ONE, TWO, FOUR = zeros(128), zeros(128, "float32"), zeros(1), zeros(2), zeros(4)
EACH, PER_GROUP, BYTES, BINS = (OUT, X), (TWO, X), (zeros(128, "uint8"), X), (zeros(16), X)
PICTURE, LAST = (zeros(256), WIDE, 16), (ONE, WIDE, FOUR, ONE)
REVERSED, SUMS, COUNTS, ODD = X[ID ^ 63], ROWS.sum(1), np.bincount(X % 16), X % 2
RAGGED, LENGTHS = np.where(ID < 100, X, 0), X[ID // 64] % 64
RAGGED_SUMS, WIDE_SUMS = RAGGED.reshape(2, 64).sum(1), WIDE.reshape(4, 64).sum(1)
TOTAL, WIDE_TOTAL, WIDE_COLUMNS = X.sum(), WIDE.sum(), WIDE.reshape(4, 64).sum(0)
TILES: dict[str, Any] = {"grid": (2, 2), "block": (8, 8)}
CUBES: dict[str, Any] = {"grid": (1, 1, 2), "block": (4, 4, 4)}

# fmt: off
LOCAL_RACES = (
    Case("reverse", EACH, REVERSED, LOCAL, "copy[*]"),
    Case("tree_sum", (zeros(2, "float32"), F), SUMS, LOCAL, "partial[*]"),
    Case("scan_in_place", EACH, ROWS.cumsum(1), LOCAL, "sums[*]"),
    Case("tiled_product", PICTURE, SQUARE @ SQUARE, LOCAL, "tile[*][*]", **TILES),
    Case("transpose_tile", PICTURE, SQUARE.T, LOCAL, "tile[*][*]", **TILES),
    Case("difference_along_z", EACH, np.roll(ROWS, -16, 1) - ROWS, LOCAL, "cube[*][*][*]", **CUBES),
    Case("rows_share_a_line", PICTURE, WIDE[np.arange(256) ^ 7], LOCAL, "line[*]", **TILES),
    Case("count_before_clearing", BINS, COUNTS, LOCAL, "bins[*]"),
    Case("merge_before_counting", BINS, COUNTS, LOCAL, "bins[*]"),
    Case("count_without_atomics", PER_GROUP, (ROWS % 2).sum(1), LOCAL, "count"),
    Case("first_match", PER_GROUP, (ROWS % 16 == 3).argmax(1), LOCAL, "found"),
    Case("subtract_maximum", EACH, X[ID ^ 1] - ROWS.max(1).repeat(64), LOCAL, "work[0]"),
    Case("helper_called_twice", EACH, 2 * X, LOCAL, "work[*]"),
    Case("halo_off_by_one", (*EACH, 128), X + np.roll(X, -1), LOCAL, "tile[63]"),
    Case("bitonic_sort", EACH, np.sort(ROWS), LOCAL, "keys[*]"),
    Case("double_buffer", EACH, np.roll(ROWS, -3, 1) + 3, LOCAL, "rows[1][*]"),
    Case("rare_repair", EACH, (X % 128)[ID ^ 32], LOCAL, f"tile[{X.argmax() % 64}]"),
    Case("pack_bits", (zeros(16, "uint8"), X), np.packbits(ODD, bitorder="little"), LOCAL,
         "bits[*]"),
    Case("swap_bytes", BYTES, X[ID ^ 1], LOCAL, "bytes[*]"),
    Case("load_as_vectors", (FOUT, F), 2 * F, LOCAL, "quads[*]"),
    Case("tile_of_structs", (FOUT, F), 2 * SUMS.repeat(64), LOCAL, "bodies[*]"),
)

GLOBAL_RACES = (
    Case("shift_in_place", (X,), np.roll(ROWS, -1, 1), WITHIN, "data[*]"),
    Case("global_scratch", (*EACH, OUT), 2 * REVERSED, WITHIN, "scratch[*]"),
    Case("scatter_with_repeats", (zeros(32), X), per_key(np.maximum, ID // 64 * 16 + X % 16, X, 32),
         WITHIN, "out[*]"),
    Case("transpose_in_place", (X[:64], 8), X[:64].reshape(8, 8).T, WITHIN, "matrix[*]", 1, (8, 8)),
    Case("reverse_onto_itself", (X, Alias()), REVERSED, WITHIN, "out[*]"),
    Case("update_one_field", EACH, X, WITHIN, "out[*]"),
    Case("grey_to_rgb", (zeros(193, "uint8"), X), np.append(X[:64].repeat(3), 0), WITHIN, "out[*]",
         grid=1),
    Case("take_a_slot", (*EACH, ONE), in_any_order(X), WITHIN, "count[0]", 1, 128),
    Case("relax_edges", (zeros(64), X), per_key(np.maximum, X % 64, X, 64), WITHIN, "levels[*]",
         1, 128),
    Case("add_group_sums", (ONE, X), TOTAL, BETWEEN, "total[0]"),
    Case("barrier_between_groups", (*EACH, OUT), 2 * X[ID ^ 64], BETWEEN, "scratch[*]"),
    Case("smooth_in_place", (X, 128), X + X[np.minimum(ID + 1, ID | 63)], BETWEEN, "data[64]"),
    Case("tiles_overlap", (OUT, 128), ID // 64 + 1, BETWEEN, "out[64]"),
    Case("wrap_around", (zeros(4095), 4095), np.arange(4095), BETWEEN, "out[0]", grid=64),
    Case("clear_the_total", (ONE, X), TOTAL, BETWEEN, "total[0]"),
    Case("read_the_total_early", (ONE, X, TWO), TOTAL, BETWEEN, "total[0]"),
    Case("wrong_pitch", (*EACH, 16, 8), X, BETWEEN, "out[*]", (2, 1), (8, 8)),
    Case("forgotten_depth", EACH, X, BETWEEN, "out[*]", **CUBES),
    Case("halves_of_a_word", (zeros(2, "uint16"), X), X[:2], BETWEEN, "out[*]"),
    Case("last_group_without_fence", LAST, WIDE_TOTAL, FENCE, "sums[*]", grid=4),
)

UNINITIALISED = (
    Case("ragged_sum", (zeros(2, "float32"), F, 100), RAGGED_SUMS, UNSET_LOCAL, "partial[*]"),
    Case("bins_never_cleared", (zeros(32), X), np.bincount(ID // 64 * 16 + X % 16, minlength=32),
         UNSET_LOCAL, "bins[*]"),
    Case("halo_never_loaded", PICTURE, np.roll(SQUARE, -1, 1) - SQUARE, UNSET_LOCAL, "tile[*][8]",
         **TILES),
    Case("set_by_the_first_group", EACH, 3 * X, UNSET_LOCAL, "scale"),
    Case("flag_never_lowered", PER_GROUP, (ROWS == 128).any(1), UNSET_LOCAL, "found"),
    Case("half_a_tile", EACH, np.tile(X[::2], 2), UNSET_LOCAL, "tile[*]"),
    Case("field_never_set", EACH, 2 * X[ID ^ 1], UNSET_LOCAL, "samples[*]"),
    Case("word_with_a_gap", (zeros(128, "uint32"), X), X[ID ^ 1] * np.int64(0x01010101) // 3,
         UNSET_LOCAL, "words[*]"),
    Case("accumulate_into_empty", (Empty(128, "float32"), F), 3 * F, UNSET_BUFFER, "out[*]"),
    Case("scale_by_zero", (Empty(128, "float32"), F, 0.0), F, UNSET_BUFFER, "y[*]"),
    Case("count_into_empty", (Empty(16), X), COUNTS, UNSET_BUFFER, "out[15]", before="clear_bins"),
    Case("use_the_border", (*EACH, Empty(128)), 2 * X + 1, UNSET_BUFFER, "middle[127]",
         before="fill_interior"),
    Case("branch_on_marks", (*EACH, Empty(128, "uint8")), X * ODD, UNSET_BUFFER, "marks[*]",
         before="mark_odd"),
    Case("gather_by_list", (*EACH, Empty(128)), X[::-1], UNSET_BUFFER, "places[77]",
         before="list_some"),
    Case("use_the_fourth_lane", (FOUT, F, Empty(512, "float32")), 3 * F, UNSET_BUFFER, "points[*]",
         before="fill_three_lanes"),
    Case("stage_the_border", (*EACH, Empty(128)), 2 * X[ID ^ 1] + 1, UNSET_BUFFER, "tile[63]",
         before="fill_interior"),
)

BARRIERS = (
    Case("barrier_inside_the_test", PER_GROUP, SUMS, BARRIER),
    Case("barrier_in_each_branch", EACH, np.where(ID & 32, -X, X)[ID ^ 32], BARRIER),
    Case("barrier_in_a_strided_loop", (*EACH, 100), RAGGED[ID ^ 1], BARRIER, grid=1),
    Case("barrier_in_a_helper", (zeros(208), WIDE, 13), WIDE[np.arange(208) ^ 1], BARRIER, **TILES),
    Case("tile_too_small", EACH, np.where(ID % 64, np.roll(X, 1), 0), BOUNDS, "tile"),
    Case("no_bounds_test", (OUT, WIDE, 128), WIDE[:128], BOUNDS, "out", grid=3),
)

SUBTLE = (
    Case("one_other_reader", EACH, np.select([ID % 64 == 63, ID % 64 == 40], [X[0], X[0] + 1]),
         LOCAL, "word"),
    Case("advance_the_seed", (OUT, TWO), ID, BETWEEN, "seeds[0]"),
    Case("first_visit", (zeros(64), zeros(64)), np.ones(64), BETWEEN, "visited[*]"),
    Case("same_value_in_the_end", PER_GROUP, X[[0, 0]], WITHIN, "out[*]"),
    Case("nearly_the_same_value", (ONE, X), X[0], BETWEEN, "out[0]"),
    Case("lost_increments_of_one", (ONE, X), ONE + 2, BETWEEN, "out[0]"),
    Case("after_many_barriers", (TWO, X, 2**15 + 1), X[1::-1], LOCAL, "pair[*]", 1, 2),
    Case("index_in_a_short", (zeros(2**16 + 1),), np.arange(2**16 + 1), BETWEEN, "out[0]",
         2**16 + 1, 1),
    Case("largest_group", (zeros(1024),), np.arange(1024) ^ 512, LOCAL, "tile[*]", 1, 1024),
    Case("through_a_table", (*EACH, OUT), X, BETWEEN, "out[*]"),
    Case("atomic_beside_a_byte", PER_GROUP, np.int32([64, 1]), WITHIN, "out[0]", grid=1),
    Case("through_private_memory", (*EACH, Empty(512)), X % 4 + 1, UNSET_BUFFER, "room[*]"),
    Case("maximum_of_empty", (Empty(128), X), X, UNSET_BUFFER, "out[*]"),
    Case("unwritten_in_one_group", (zeros(256), WIDE), 2 * WIDE[np.arange(256) ^ 63], UNSET_LOCAL,
         "tile[8]", grid=4),
    Case("last_item_reads_the_count", (*PER_GROUP, OUT), (ROWS % 2).sum(1), LOCAL, "count"),
    Case("last_item_resets_the_count", EACH, in_any_order(X), LOCAL, "next", grid=1),
    Case("last_item_reads_the_maximum", (*PER_GROUP, OUT), TWO + X[:64].max(), WITHIN, "out[0]", 1),
)

ROOM = Local(64, "int32")
OPENCL_ONLY = (
    Case("local_flag_for_global", (*EACH, OUT), 2 * REVERSED, FLAGS, "scratch[*]"),
    Case("global_flag_for_local", EACH, REVERSED, FLAGS, "copy[*]"),
    Case("overwrite_with_local_flag", EACH, np.where(ODD, X, -1)[ID ^ 1], FLAGS, "out[*]"),
    Case("fence_for_barrier", EACH, REVERSED, LOCAL, "copy[*]"),
    Case("local_argument", (*EACH, ROOM), REVERSED, LOCAL, "room[*]"),
    Case("local_argument_unwritten", (*EACH, ROOM), REVERSED, UNSET_LOCAL, "room[*]"),
    Case("read_before_the_copy_ends", EACH, REVERSED, COPY, "tile[*]"),
    Case("read_own_element_early", EACH, 2 * X, COPY, "tile[*]"),
    Case("copy_out_before_barrier", EACH, REVERSED, COPY, "tile[*]"),
    Case("copy_over_a_tile_in_use", EACH, np.tile(X.reshape(64, 2).sum(1)[::-1], 2), COPY,
         "tile[*]"),
    Case("barrier_for_a_wait", EACH, REVERSED, COPY, "tile[*]"),
    Case("wait_for_the_other_copy", EACH, np.tile(ROWS.sum(0), 2), COPY, "second[*]"),
    Case("wait_for_a_barrier", EACH, X[0] + REVERSED, LOCAL, "own[*]"),
    Case("copy_never_awaited", EACH, X, COPY),
    Case("result_through_a_pointer", (FOUT, F), FOUT + 0.5, LOCAL, "wholes[0]"),
    Case("return_before_barrier", (*EACH, 100), RAGGED[ID ^ 1], BARRIER),
    Case("copy_by_one_item", PER_GROUP, X[::64], BARRIER),
    Case("copy_for_each_item", EACH, X[ID % 64], BARRIER),
    Case("shrink_an_image", (Empty((2, 32), "float32", "image2d"), F), F[::2], WITHIN, "small"),
    Case("store_four_of_three", (zeros(193, "float32"), F), np.append(F[:64].repeat(3), 0), WITHIN,
         "out[*]", grid=1),
    Case("store_halves", (zeros(128, "float16"), F), F, BETWEEN, "out[*]"),
)

OPENCL_2 = (
    Case("program_variable", PER_GROUP, X[::64], BETWEEN, "carry"),
    Case("generic_pointer", EACH, REVERSED, LOCAL, "copy[*]"),
)

OPENCL_2_BUILTINS = (
    Case("relaxed_ticket", LAST, WIDE_TOTAL, FENCE, "sums[*]", grid=4),
    Case("sub_group_in_lockstep", EACH, X[ID ^ 31], WARP, "copy[*]"),
    Case("barrier_too_narrow", PER_GROUP, SUMS, LOCAL, "sums[1]"),
    Case("part_of_a_group_reduces", (*PER_GROUP, 100), RAGGED_SUMS, BARRIER),
)

WARPS = (
    Case("volatile_warp_sum", PER_GROUP, SUMS, WARP, "partial[*]"),
    Case("warp_scan", EACH, X.reshape(4, 32).cumsum(1), WARP, "sums[*]"),
    Case("leader_broadcasts", EACH, X - X[ID & ~31], WARP, "firsts[*]"),
    Case("syncwarp_between_warps", EACH, REVERSED, LOCAL, "copy[*]"),
    Case("syncwarp_of_halves", EACH, X[ID ^ 16], WARP, "copy[*]"),
    Case("vote_for_syncwarp", EACH, X[ID ^ 31], WARP, "copy[*]"),
    Case("warp_uses_global", (*EACH, OUT), 2 * X[ID ^ 31], WARP, "scratch[*]"),
    Case("slots_of_absent_warps", PER_GROUP, SUMS, UNSET_LOCAL, "of_warps[*]"),
    Case("shuffle_after_return", (*EACH, 100), RAGGED[ID ^ 1], MASK),
    Case("ballot_in_a_strided_loop", (FOUR, X, 100), (RAGGED % 2).reshape(4, 32).sum(1), MASK,
         grid=1),
    Case("syncwarp_in_a_branch", EACH, np.where(ID & 16, 0, X[ID ^ 15]), MASK),
    Case("caller_outside_its_mask", EACH, X[ID & ~15], MASK),
    Case("masks_disagree", EACH, X[ID & ~15], MASK),
)

BLOCKS = (
    Case("fence_for_one_block", LAST, WIDE_TOTAL, FENCE, "sums[*]", grid=4),
    Case("fence_before_the_write", LAST, WIDE_TOTAL, FENCE, "sums[*]", grid=4),
    Case("ticket_before_barrier", (zeros(64), X, OUT, ONE), ROWS.sum(0), FENCE, "scratch[*]"),
    Case("wrong_ticket", LAST, WIDE_TOTAL, FENCE, "sums[*]", grid=4),
    Case("flag_without_fence", (FOUR, WIDE, FOUR), WIDE_SUMS.cumsum(), FENCE, "sums[*]", grid=4),
    Case("write_after_unlock", (ONE, X, ONE), TOTAL, FENCE, "total[0]"),
    Case("a_lock_for_each_block", (ONE, X, TWO), TOTAL, FENCE, "total[0]"),
    Case("read_before_the_flag", (FOUR, WIDE, FOUR), WIDE_SUMS.cumsum(), FENCE, "sums[*]", grid=4),
    Case("wait_for_the_wrong_block", (ONE, WIDE, FOUR), WIDE_TOTAL, FENCE, "total[0]", grid=4),
    Case("ticket_ignored", (ONE, WIDE, ONE, FOUR), WIDE_TOTAL, FENCE, "total[0]", grid=4),
    Case("reader_without_lock", (ONE, WIDE, ONE, ONE), WIDE_TOTAL - WIDE_SUMS[2], FENCE, "total[0]",
         grid=4),
    Case("load_with_a_hint", (X,), X[ID ^ 32], WITHIN, "data[*]"),
    Case("buffer_from_the_heap", EACH, REVERSED, WITHIN),
    Case("atomic_for_one_block", (ONE, X), TOTAL, BETWEEN, "total[0]"),
    Case("device_array", EACH, REVERSED, BETWEEN, "staging[*]"),
    Case("device_counter", EACH, in_any_order(X), WITHIN, "next_slot", 1, 128),
    Case("two_dynamic_arrays", EACH, X[ID ^ 1] - REVERSED, LOCAL, "[*]", shared=512),
    Case("overlapping_views", (X[:65], Alias(1)), np.append(X[1:65], X[64]), WITHIN, "out[*]", 1),
    Case("copy_too_much", (zeros(260, "int8"), X), np.append(X[:64], np.int32(0)).view("int8"),
         WITHIN, "out[*]", grid=1),
)

LIBRARIES = (
    Case("tile_sync_for_block", EACH, REVERSED, LOCAL, "copy[*]"),
    Case("tile_too_narrow", EACH, X[ID ^ 15], WARP, "copy[*]"),
    Case("storage_used_again", PER_GROUP, SUMS - ROWS[:, 63], LOCAL, "room"),
    Case("use_before_the_wait", EACH, REVERSED, COPY, "tile[*]"),
    Case("warps_share_storage", EACH, X[ID ^ 31], LOCAL, "slots[0][*]"),
    Case("cub_sum_twice", PER_GROUP, 3 * SUMS),
    Case("cub_scan_twice", EACH, ROWS.cumsum(1).cumsum(1)),
    Case("groups_sum", PER_GROUP, SUMS),
    Case("coalesced_append", (zeros(64), X, ONE), in_any_order(X[ODD == 1])),
    Case("cub_scan_and_sum", EACH, SUMS[:, None] - ROWS.cumsum(1)),
    Case("cub_ragged_sum", (*PER_GROUP, 100), RAGGED_SUMS),
)

CORRECT = (
    Case("all_raise_one_flag", (ONE, X), ONE + 1),
    Case("all_write_one_size", EACH, X + 64),
    Case("clamped_writes", (Empty(50, "float32"), F, 50), 2 * F[:50]),
    Case("mark_bytes", (Empty(7, "uint8"), X), np.ones(7)),
    Case("interleave_bytes", (Empty(128, "uint8"), X), X.reshape(4, 32).T, grid=4, block=32),
    Case("red_black", (WIDE.astype("int16"), 256),
         np.stack([WIDE[::2], WIDE[::2] + np.roll(WIDE[::2], -1)], 1)),
    Case("same_buffer_twice", (X, Alias()), 2 * X),
    Case("copy_padding", (*EACH, Empty(384)), X[ID ^ 3] + 3),
    Case("unused_lane", (FOUT, F, Empty(512, "float32")), 3 * F[ID ^ 1]),
    Case("stage_more_than_is_used", (zeros(100), X, Empty(128), 100), X[ID ^ 1][:100] + 1),
    Case("load_and_discard", EACH, np.where(ID % 64 < 63, np.roll(X, -1), 0)),
    Case("add_floats_by_exchange", (zeros(1, "float32"), F), TOTAL),
    Case("hash_insert", EACH, in_any_order(X)),
    Case("compact", (Empty(64), X, ONE), in_any_order(X[ODD == 1])),
    Case("up_and_down", EACH, ROWS.cumsum(1) - ROWS),
    Case("sort_until_still", EACH, np.sort(ROWS)),
    Case("one_group_returns", EACH, np.where(ID < 64, REVERSED, 0)),
    Case("last_group_adds", (ONE, WIDE, Empty(4), ONE), WIDE_TOTAL, grid=4),
    Case("lock_between_groups", (ONE, WIDE, ONE), WIDE_TOTAL, grid=4),
    Case("work_queue", (Empty(256), WIDE, ONE), WIDE + 1),
    Case("read_back_one_length", EACH, LENGTHS * (ID % 64 < LENGTHS)),
    Case("read_back_between_groups", (*EACH, ONE), 3 * X + 1),
    Case("copy_an_unwritten_bool", EACH, X),
)

CORRECT_CUDA = (
    Case("last_block_resets", (Empty(4), WIDE), np.append(WIDE_TOTAL, WIDE_SUMS[1:]), grid=4),
    Case("all_threads_fence", (zeros(64), WIDE, Empty(256), ONE), WIDE_COLUMNS[::-1], grid=4),
    Case("one_thread_fences", (zeros(64), WIDE, Empty(256), ONE), WIDE_COLUMNS[::-1], grid=4),
    Case("last_block_divides", (ONE, WIDE, ONE, ONE), WIDE_TOTAL // 256, grid=4),
    Case("last_warp_adds", (ONE, WIDE, Empty(8), ONE), WIDE_TOTAL, grid=4),
    Case("look_back", (Empty(4), WIDE, Empty(4), FOUR, ONE), WIDE_SUMS.cumsum(), grid=4),
    Case("packed_chain", (FOUR, WIDE, zeros(4, "uint64")), WIDE_SUMS.cumsum(), grid=4),
    Case("locks_for_buckets", (*BINS, zeros(16)), per_key(np.add, X % 16, X, 16)),
    Case("block_holds_a_lock", (zeros(64), WIDE, ONE), WIDE_COLUMNS[::-1], grid=4),
    Case("ticket_lock", (ONE, WIDE, TWO), WIDE_TOTAL, grid=4),
    Case("warp_hands_over", PER_GROUP, X[:2]),
    Case("add_doubles_by_exchange", (zeros(1, "float64"), X), TOTAL),
    Case("halves_apart", EACH, np.where(ID & 16, X, -X)[ID ^ 15]),
    Case("pass_along_lanes", PER_GROUP, X[:2]),
    Case("short_last_warp", (zeros(96), X), X[ID ^ 15][:96], block=48),
    Case("return_before_barrier", (*EACH, 100), RAGGED[ID ^ 1]),
    Case("count_after_return", (*PER_GROUP, 100), (RAGGED % 2).reshape(2, 64).sum(1)),
    Case("count_by_matching", BINS, COUNTS, grid=1),
)
# fmt: on

_KERNELS = Path(__file__).with_name("kernels")
TOPICS = (
    Topic(_KERNELS / "local_races.cl", LOCAL_RACES, portable=True),
    Topic(_KERNELS / "global_races.cl", GLOBAL_RACES, portable=True),
    Topic(_KERNELS / "uninitialised.cl", UNINITIALISED, portable=True),
    Topic(_KERNELS / "barriers.cl", BARRIERS, portable=True),
    Topic(_KERNELS / "subtle.cl", SUBTLE, portable=True),
    Topic(_KERNELS / "opencl_only.cl", OPENCL_ONLY),
    Topic(_KERNELS / "opencl_2.cl", OPENCL_2, options="-cl-std=CL2.0"),
    Topic(_KERNELS / "opencl_2_builtins.cl", OPENCL_2_BUILTINS, options="-cl-std=CL2.0"),
    Topic(_KERNELS / "warps.cu", WARPS),
    Topic(_KERNELS / "blocks.cu", BLOCKS),
    Topic(_KERNELS / "libraries.cu", LIBRARIES),
    Topic(_KERNELS / "correct.cl", CORRECT, portable=True),
    Topic(_KERNELS / "correct.cu", CORRECT_CUDA),
)
