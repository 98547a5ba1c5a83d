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

// The rest is for doubles what rounding.wgsl is for floats. WGSL has no generic functions.

fn hidden_f64(x: f64) -> f64 { return to_double(from_double(x).x + argument(0u), from_double(x).y); }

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

fn exponent_f64(x: f64) -> i32 {
  let bias = select(1023, 1087, (from_double(x).y & 0x7ff00000u) == 0u);
  return i32((from_double(normal_f64(x)).y >> 20u) & 0x7ffu) - bias;
}

fn with_exponent_f64(x: f64, exponent: i32) -> f64 {
  let bits = from_double(normal_f64(x));
  return to_double(bits.x, (bits.y & 0x800fffffu) | (u32(exponent + 1023) << 20u));
}

fn two_sum_f64(a: f64, b: f64) -> vec2<f64> {
  let sum = hidden_f64(a + b);
  let first = abs(a) > abs(b);
  return vec2(sum, hidden_f64(select(a, b, first) - hidden_f64(sum - select(b, a, first))));
}

// Rounded, so that both halves have 26 bits.
fn upper_half_f64(x: f64) -> f64 { return bitcast<f64>((bitcast<u64>(x) + 0x4000000lu) >> 27u << 27u); }

fn fma_in_steps_f64(x: f64, y: f64, z: f64) -> f64 {
  let exponent = exponent_f64(x) + exponent_f64(y);
  let gap = exponent_f64(z) - exponent;
  let a = with_exponent_f64(x, 0);
  let b = with_exponent_f64(y, 0);
  let a_high = upper_half_f64(a);
  let b_high = upper_half_f64(b);
  let a_low = hidden_f64(a - a_high);
  let b_low = hidden_f64(b - b_high);
  let product = hidden_f64(a * b);
  var error = hidden_f64(a_high * b_high - product);
  error = hidden_f64(hidden_f64(hidden_f64(error + a_high * b_low) + a_low * b_high) + a_low * b_low);
  let high = two_sum_f64(product, with_exponent_f64(z, clamp(gap, -120, 120)));
  let low = two_sum_f64(high.y, error);
  let inward = (bitcast<u64>(low.x) ^ bitcast<u64>(low.y)) >> 63u;
  let odd = select(low.x, bitcast<f64>((bitcast<u64>(low.x) - inward) | 1lu), low.y != 0.0lf);
  let first = exponent >> 1u;
  let scaled = hidden_f64(hidden_f64(high.x + odd) * with_exponent_f64(1.0lf, clamp(first, -1022, 1023)));
  let sum = scaled * with_exponent_f64(1.0lf, clamp(exponent - first, -1022, 1023));
  let regular = is_regular_f64(x) & is_regular_f64(y);
  let fused = select(select(z, x * y, z == 0.0lf), sum, is_regular_f64(z) & (gap < 120));
  return select(x * y + z, fused, regular);
}

fn rounded_fma_f64(x: f64, y: f64, z: f64) -> f64 {
  var sum = fma(hidden_f64(x), y, z);
  if !fuses_f64() {
    sum = fma_in_steps_f64(x, y, z);
  }
  return sum;
}
