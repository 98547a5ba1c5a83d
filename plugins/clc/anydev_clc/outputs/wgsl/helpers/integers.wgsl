// Integers of 64 bits, on a device that has none. The low word comes first.

fn multiply_high(a: u32, b: u32) -> u32 {
  let middle = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
  let other = (a & 0xffffu) * (b >> 16u) + (middle & 0xffffu);
  return (a >> 16u) * (b >> 16u) + (middle >> 16u) + (other >> 16u);
}

// The quotient, and then the remainder.
fn divide_wide(a_low: u32, a_high: u32, b_low: u32, b_high: u32) -> vec4<u32> {
  var found = vec4(a_low / b_low, 0u, a_low % b_low, 0u);
  if (a_high | b_high) != 0u {
    // What the high words give at once leaves 32 bits of the quotient to find, one at a time.
    let small = b_high == 0u;
    found = vec4(a_low, select(0u, a_high / b_low, small), select(a_high, a_high % b_low, small), 0u);
    for (var turn = 0u; turn < 32u; turn++) {
      let low = (found.z << 1u) | (found.x >> 31u);
      let high = (found.w << 1u) | (found.z >> 31u);
      let fits = (high > b_high) | ((high == b_high) & (low >= b_low));
      found.x = (found.x << 1u) | u32(fits);
      found.z = select(low, low - b_low, fits);
      found.w = select(high, high - b_high - u32(low < b_low), fits);
    }
  }
  return found;
}
