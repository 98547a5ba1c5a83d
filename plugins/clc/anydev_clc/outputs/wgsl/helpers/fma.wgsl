// An fma that rounds once, on a device whose own need not.

// The rounded sum, and what rounding took from it.
fn two_sum_REAL(a: REAL, b: REAL) -> vec2<REAL> {
  let sum = hidden_REAL(a + b);
  let first = abs(a) > abs(b);
  return vec2(sum, hidden_REAL(select(a, b, first) - hidden_REAL(sum - select(b, a, first))));
}

// The same for a product, by Dekker's method.
fn two_product_REAL(a: REAL, b: REAL) -> vec2<REAL> {
  let high = vec2(upper_half_REAL(a), upper_half_REAL(b));
  let low = vec2(hidden_REAL(a - high.x), hidden_REAL(b - high.y));
  let product = hidden_REAL(a * b);
  let most = hidden_REAL(hidden_REAL(high.x * high.y - product) + high.x * low.y);
  return vec2(product, hidden_REAL(hidden_REAL(most + low.x * high.y) + low.x * low.y));
}

fn scaled_REAL(x: REAL, exponent: i32) -> REAL {
  let first = hidden_REAL(x * with_exponent_REAL(1.0, exponent >> 1u));
  return hidden_REAL(first * with_exponent_REAL(1.0, exponent - (exponent >> 1u)));
}

// Scales a sum and its error. Where a subnormal result makes the sum a tie, the error breaks it.
fn scaled_sum_REAL(sum: vec2<REAL>, exponent: i32) -> REAL {
  let nearest = scaled_REAL(sum.x, exponent);
  let lost = hidden_REAL(sum.x - scaled_REAL(nearest, -exponent));
  let tie = exponent_REAL(lost) + exponent == LEAST_EXPONENT_REAL - 1;
  let beyond = ((lost > 0.0) & (sum.y > 0.0)) | ((lost < 0.0) & (sum.y < 0.0));
  return select(nearest, scaled_REAL(sum.x + lost, exponent), tie & beyond);
}

// Boldo and Melquiond's method, on operands that are scaled to about 1.
fn fma_in_steps_REAL(x: REAL, y: REAL, z: REAL) -> REAL {
  let exponent = exponent_REAL(x) + exponent_REAL(y);
  let gap = exponent_REAL(z) - exponent;
  let product = two_product_REAL(with_exponent_REAL(x, 0), with_exponent_REAL(y, 0));
  let high = two_sum_REAL(product.x, with_exponent_REAL(z, gap));
  let low = two_sum_REAL(high.y, product.y);
  let odd = select(low.x, odd_REAL(low.x, low.y), low.y != 0.0);
  let sum = scaled_sum_REAL(two_sum_REAL(high.x, odd), exponent);
  // A far larger z is the result as it is.
  let fused = select(select(z, x * y, abs(z) <= 0.0), sum, is_regular_REAL(z) & (gap < 60));
  return select(x * y + z, fused, is_regular_REAL(x) & is_regular_REAL(y));
}

fn rounded_fma_REAL(x: REAL, y: REAL, z: REAL) -> REAL {
  var sum = fma(x, y, z);
  if !fuses_REAL() {
    sum = fma_in_steps_REAL(x, y, z);
  }
  return sum;
}
