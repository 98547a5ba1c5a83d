"""AMD's two limits on a block. PoCL plays the driver, by giving the answers in ROCm's source."""

import pytest
from backends.opencl.drivers import run_python


@pytest.mark.needs("opencl-pocl")
def test_only_a_required_block_may_pass_256():
    program = """
        import anydev, pyopencl as cl
        real = cl.Device.extensions.fget
        cl.Device.extensions = property(lambda self: real(self) + " cl_amd_device_attribute_query")
        cl.Device.max_work_group_size, cl.Device.max_work_group_size_amd = 256, 1024
        dev = anydev.device("opencl-pocl")
        body = "(global int* p) { p[get_global_id(0)] = get_local_size(0); }"
        required = "kernel __attribute__((reqd_work_group_size({0}, 1, 1))) void k{0}"
        heads = ["kernel void plain", required.format(1024), required.format(2048)]
        module = dev.compile("".join(head + body for head in heads))
        out = dev.zeros(2048, "int32")
        for name, block in (("k1024", None), ("plain", None), ("plain", 512), ("k2048", None)):
            try:
                module[name](out, size=2048, block=block)
                print(*set(out.numpy().tolist()))
            except anydev.LaunchError as error:
                print(str(error).partition("allows ")[2])
    """
    refusals = [f"at most {most} on this device" for most in (256, 1024)]
    assert run_python(program) == ["1024", "256", *refusals]
