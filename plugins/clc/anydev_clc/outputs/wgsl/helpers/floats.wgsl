// Conversions that WGSL lacks, or leaves free to round either way.

fn from_half(bits: u32) -> f32 {
  let size = bits & 0x7fffu;
  let normal = (size << 13u) + select(0x38000000u, 0x70000000u, size >= 0x7c00u);
  let subnormal = bitcast<u32>(f32(size) * 0x1p-24f);
  return bitcast<f32>(select(normal, subnormal, size < 0x400u) | ((bits & 0x8000u) << 16u));
}

fn to_half(x: f32) -> u32 {
  let bits = bitcast<u32>(x);
  let size = bits & 0x7fffffffu;
  let normal = min((size - 0x38000000u + 0xfffu + ((size >> 13u) & 1u)) >> 13u, 0x7c00u);
  let subnormal = u32(round(bitcast<f32>(size) * 0x1p24f));
  let number = select(normal, subnormal, size < 0x38800000u);
  return select(number, 0x7e00u | ((size >> 13u) & 0x1ffu), size > 0x7f800000u) | ((bits >> 16u) & 0x8000u);
}

// The bits that do not fit in a word only tell whether the number is past a tie.
fn f32_of_wide(low: u32, high: u32) -> f32 {
  let zeros = countLeadingZeros(high | 1u);
  let top = (high << zeros) | (low >> 1u >> (31u - zeros)) | u32((low << zeros) != 0u);
  return select(bitcast<f32>(bitcast<u32>(f32(top)) + ((32u - zeros) << 23u)), f32(low), high == 0u);
}

fn wide_of_f32(x: f32) -> vec2<u32> {
  let high = u32(x * 0x1p-32f);
  return vec2(u32(x - f32(high) * 0x1p32f), high);
}
