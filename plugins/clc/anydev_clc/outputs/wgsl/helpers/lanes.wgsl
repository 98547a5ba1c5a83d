// Reads what the work-items of a sub-group have put in `given`, which has a plane for each word.

const THREADS = BLOCK.x * BLOCK.y * BLOCK.z;

fn shuffle(rank: u32, lane: u32, plane: u32) -> u32 {
  return given[plane * THREADS + min((rank & ~31u) + (lane & 31u), THREADS - 1u)];
}

fn ballot(rank: u32) -> u32 {
  var lanes = 0u;
  for (var lane = 0u; lane < 32u; lane++) {
    let exists = (rank & ~31u) + lane < THREADS;
    lanes |= u32(exists & (shuffle(rank, lane, 0u) != 0u)) << lane;
  }
  return lanes;
}
