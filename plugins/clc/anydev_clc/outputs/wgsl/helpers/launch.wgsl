// wgpu refuses a constant index or shift that is too large, even where it would never be used.
// It does not look into calls, and drivers do.
fn block() -> vec3<u32> { return BLOCK; }
