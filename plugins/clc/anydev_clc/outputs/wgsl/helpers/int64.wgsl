// Integers of 64 bits, on a device that has them.

fn to_wide(low: u32, high: u32) -> u64 { return (u64(high) << 32u) | u64(low); }
fn from_wide(x: u64) -> vec2<u32> { return vec2(u32(x), u32(x >> 32u)); }

fn multiply_high(a: u32, b: u32) -> u32 { return u32((u64(a) * u64(b)) >> 32u); }

fn divide_wide(a_low: u32, a_high: u32, b_low: u32, b_high: u32) -> vec4<u32> {
  var found = vec4(a_low / b_low, 0u, a_low % b_low, 0u);
  if (a_high | b_high) != 0u {
    let a = to_wide(a_low, a_high);
    let b = to_wide(b_low, b_high);
    found = vec4(from_wide(a / b), from_wide(a - a / b * b));
  }
  return found;
}
