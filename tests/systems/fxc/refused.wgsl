// naga takes this, and so does Vulkan. FXC refuses the varying return before the barrier.
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
var<workgroup> cells: array<u32, 64>;

@compute @workgroup_size(64)
fn refused(@builtin(local_invocation_index) me: u32) {
    if data[me] == 0u {
        return;
    }
    cells[me] = data[me];
    workgroupBarrier();
    data[me] = cells[me ^ 1u];
}
