// Division and square root of floats, and the parts of a float for fma.wgsl.

// The same value, in a form that no driver can see through.
fn hidden_f32(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) + argument(0u)); }

// Whether fma rounds once. The square of 1 + 2^-23 then keeps its last bit.
fn fuses_f32() -> bool {
  let x = hidden_f32(0x1.000002p0f);
  return bitcast<u32>(fma(x, x, hidden_f32(-0x1.000004p0f))) != 0u;
}

// Whether a float is neither zero, infinite nor NaN. Where the device flushes, a subnormal is zero.
fn is_regular_f32(x: f32) -> bool {
  return (abs(x) > 0.0f) & ((bitcast<u32>(x) & 0x7fffffffu) < 0x7f800000u);
}

// The mantissa of a regular float, from 2^23 up to 2^24, and the exponent of its leading bit.
fn parts_f32(x: f32) -> vec2<i32> {
  let size = bitcast<u32>(x) & 0x7fffffffu;
  let shift = max(countLeadingZeros(size | 1u), 8u) - 8u;
  let normal = i32(size << shift);
  return vec2((normal & 0x7fffff) | 0x800000, (normal >> 23u) - i32(shift) - 127);
}

// The float nearest to `eighths` times 2^(exponent - 26). The lowest bit says that more follow.
fn nearest_f32(eighths: u32, exponent: i32) -> u32 {
  let shift = u32(clamp(-123 - exponent, 3, 29));
  let mantissa = (eighths + (1u << (shift - 1u)) - 1u + ((eighths >> shift) & 1u)) >> shift;
  return min((u32(clamp(exponent + 126, 0, 254)) << 23u) + mantissa, 0x7f800000u);
}

// A GPU multiplies by the reciprocal, which past 2^126 is subnormal.
fn divide_f32(x: f32, y: f32) -> f32 {
  let scale = select(1.0f, 0.25f, abs(y) > 0x1p126f);
  return (x * scale) / (y * scale);
}

// The hardware's quotient is so near that its remainder fits a word, whatever wraps on the way.
fn divide_in_integers(x: f32, y: f32) -> f32 {
  let a = parts_f32(x);
  let b = parts_f32(y);
  let less = u32(a.x < b.x);
  let dividend = a.x << less;
  let guess = i32(f32(dividend) / f32(b.x) * 0x1p25f);
  let near = guess + i32(round(f32((dividend << 25u) - guess * b.x) / f32(b.x)));
  let rest = (dividend << 25u) - near * b.x;
  let size = nearest_f32(u32(2 * near + sign(rest)), a.y - b.y - i32(less));
  let exact = bitcast<f32>(size | ((bitcast<u32>(x) ^ bitcast<u32>(y)) & 0x80000000u));
  return select(divide_f32(x, y), exact, is_regular_f32(x) & is_regular_f32(y));
}

// Markstein's corrections, where no remainder can underflow.
fn rounded_divide_f32(x: f32, y: f32) -> f32 {
  let rough = hidden_f32(1.0f / y);
  let inverse = fma(fma(-y, rough, 1.0f), rough, rough);
  let guess = hidden_f32(x * inverse);
  let near = hidden_f32(fma(fma(-y, guess, x), inverse, guess));
  var quotient = fma(fma(-y, near, x), inverse, near);
  if !(fuses_f32() & is_moderate_f32(x) & is_moderate_f32(y)) {
    quotient = divide_in_integers(x, y);
  }
  return quotient;
}

// Whether the size is from 2^-60 up to 2^60.
fn is_moderate_f32(x: f32) -> bool { return bitcast<u32>(x) * 2u - 0x43000000u < 0x78000000u; }

fn sqrt_in_integers(x: f32) -> f32 {
  let a = parts_f32(x);
  let square = a.x << u32(a.y & 1);
  let guess = i32(sqrt(f32(square) * 0x1p25f));
  let near = guess + i32(round(f32((square << 25u) - guess * guess) / f32(2 * guess)));
  let rest = (square << 25u) - near * near;
  let exact = bitcast<f32>(nearest_f32(u32(4 * near + sign(rest)), a.y >> 1u));
  return select(sqrt(x), exact, is_regular_f32(x) & (x > 0.0f));
}

fn rounded_sqrt_f32(x: f32) -> f32 {
  let inverse = inverseSqrt(x);
  let guess = hidden_f32(x * inverse);
  let near = hidden_f32(fma(fma(-guess, guess, x), 0.5f * inverse, guess));
  var root = fma(fma(-near, near, x), 0.5f * inverse, near);
  if !(fuses_f32() & is_moderate_f32(x)) {
    root = sqrt_in_integers(x);
  }
  return root;
}

const LEAST_EXPONENT_f32 = -149;

fn exponent_f32(x: f32) -> i32 { return parts_f32(x).y; }

// A regular float with another exponent, or the nearest that normal ones have.
fn with_exponent_f32(x: f32, exponent: i32) -> f32 {
  let size = u32(parts_f32(x).x + ((clamp(exponent, -126, 127) + 126) << 23u));
  return bitcast<f32>(size | (bitcast<u32>(x) & 0x80000000u));
}

fn upper_half_f32(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) & 0xfffff000u); }

// Of the two floats around x + error, the one whose last bit is set.
fn odd_f32(x: f32, error: f32) -> f32 {
  return bitcast<f32>((bitcast<u32>(x) - u32((x < 0.0f) != (error < 0.0f))) | 1u);
}
