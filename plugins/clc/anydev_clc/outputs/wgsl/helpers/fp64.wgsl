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

// The rest is for doubles what rounding.wgsl is for floats.

fn hidden_f64(x: f64) -> f64 {
  return to_double(from_double(x).x + argument(0u), from_double(x).y);
}

fn fuses_f64() -> bool {
  let x = to_double(1u + argument(0u), 0x3ff00000u);
  return from_double(fma(x, x, to_double(2u + argument(0u), 0xbff00000u))).y != 0u;
}

fn is_regular_f64(x: f64) -> bool {
  return (abs(x) > 0.0lf) & ((from_double(x).y & 0x7fffffffu) < 0x7ff00000u);
}

fn normal_f64(x: f64) -> f64 {
  return select(x, x * 18446744073709551616.0lf, (from_double(x).y & 0x7ff00000u) == 0u);
}

const LEAST_EXPONENT_f64 = -1074;

fn exponent_f64(x: f64) -> i32 {
  let bias = select(1023, 1087, (from_double(x).y & 0x7ff00000u) == 0u);
  return i32((from_double(normal_f64(x)).y >> 20u) & 0x7ffu) - bias;
}

fn with_exponent_f64(x: f64, exponent: i32) -> f64 {
  let bits = from_double(normal_f64(x));
  let field = u32(clamp(exponent, -1022, 1023) + 1023);
  return to_double(bits.x, (bits.y & 0x800fffffu) | (field << 20u));
}

// Rounded, so that both halves have 26 bits.
fn upper_half_f64(x: f64) -> f64 {
  return bitcast<f64>((bitcast<u64>(x) + 0x4000000lu) >> 27u << 27u);
}

fn odd_f64(x: f64, error: f64) -> f64 {
  return bitcast<f64>((bitcast<u64>(x) - u64((x < 0.0lf) != (error < 0.0lf))) | 1lu);
}
