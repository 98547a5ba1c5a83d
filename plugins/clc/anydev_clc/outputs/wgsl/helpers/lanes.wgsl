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

// `meeting` has the kind of each lane's wait and the lanes that it names. The kind is zero for a
// wait that names none, and all ones once the lane has returned.
fn all_have_come(rank: u32) -> bool {
  let own = meeting[rank];
  var come = true;
  if own.x != 0u && own.x != 0xffffffffu {
    for (var lane = 0u; lane < 32u; lane++) {
      let at = (rank & ~31u) + lane;
      let other = meeting[min(at, THREADS - 1u)];
      let named = (((own.y >> lane) & 1u) != 0u) & (at < THREADS) & (other.x != 0xffffffffu);
      come &= !named | all(other == own);
    }
  }
  return come;
}
