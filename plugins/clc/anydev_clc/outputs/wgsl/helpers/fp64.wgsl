// Doubles. A device with this feature has int64 too.

fn to_double(low: u32, high: u32) -> f64 { return bitcast<f64>(to_wide(low, high)); }
fn from_double(x: f64) -> vec2<u32> { return from_wide(bitcast<u64>(x)); }

fn f64_of_wide(low: u32, high: u32) -> f64 { return f64(high) * 4294967296.0lf + f64(low); }

fn wide_of_f64(x: f64) -> vec2<u32> {
  let high = u32(x * 0x1p-32);
  return vec2(u32(x - f64(high) * 4294967296.0lf), high);
}

// Rounding this to a half gives what rounding the double would.
fn round_to_odd(x: f64) -> f32 {
  let nearest = bitcast<u32>(f32(x)) ^ argument(0u);
  let back = f64(bitcast<f32>(nearest));
  return bitcast<f32>((nearest - u32(abs(back) > abs(x))) | u32((back < x) | (back > x)));
}
