"""List items that hold several options."""

import pytest

from anydev.modules.inputs import settings

WHOLE = [
    "-DT=unsigned int", "-DX=a - b", "-DX=a -b", "-DX=5 -1", "-DX=x * -w", "-DX=(a -D)",
    "-DX=c ? -g : -I", '-DS="a -DB"', "-DC=' '", "-DF(a,b)=a -b", "-DX=n -Width", "-I/my dir",
    "-L/my dir", "-isystem/my dir", "--include-path=/my dir", "/my dir", "-DX=n -factor",
    "-DX=a -w",
]  # fmt: skip
PARTED = {
    "-DA -DB": ["-DA", "-DB"],
    " -D A=1\t-D B=1\n-U C ": ["-DA=1", "-DB=1", "-UC"],
    "-DT=unsigned int -DN=4 -w": ["-DT=unsigned int", "-DN=4", "-w"],
    "-DP=float * -DOP=+ -DE= -DN": ["-DP=float *", "-DOP=+", "-DE=", "-DN"],
    "-DN=4 -cl-mad-enable -DM=(1 -DX)": ["-DN=4", "-cl-mad-enable", "-DM=(1 -DX)"],
    "-DN=4 -std=c99 -DM=2 -ffast-math": ["-DN=4", "-std=c99", "-DM=2", "-ffast-math"],
    "-DN=4 -fwrapv": ["-DN=4", "-fwrapv"],
    "-DT=float4 -w -DU=int -Wvla": ["-DT=float4", "-w", "-DU=int", "-Wvla"],
    "-DN=4 --use_fast_math -O3": ["-DN=4", "--use_fast_math", "-O3"],
    '-DS="a b" -DN=1': ['-DS="a b"', "-DN=1"],
    '-I "/my -dir" -I/other dir -DA': ["-I/my -dir", "-I/other dir", "-DA"],
    "-include my file.h -O2": ["-include", "my file.h", "-O2"],
    "-Xclang -foo": ["-Xclang", "-foo"],
    "  ": [],
}


@pytest.mark.parametrize("item", WHOLE)
def test_a_value_with_spaces_stays_whole(item):
    assert settings(options=[item]).options == (item,)


@pytest.mark.parametrize("item", PARTED)
def test_several_options_mean_them_all(item):
    assert settings(options=[item]).options == tuple(PARTED[item])


def test_a_value_in_an_item_of_its_own():
    given = ["-D", "X=a -b", "-D", "A -D B", "-I", "/my dir"]
    assert settings(options=given).options == ("-D", "X=a -b", "-D", "A", "-DB", "-I", "/my dir")


def test_a_path_that_exists_may_look_like_options(tmp_path):
    (folder := tmp_path / "headers -DOLD -w").mkdir()
    assert settings(options=[f"-I{folder} -DA"]).options == (f"-I{folder}", "-DA")
    assert settings(options=["-I", str(folder)]).options == ("-I", str(folder))


def test_a_string_is_split_once_as_a_shell_would():
    assert settings(options="-DX='a -DB' -w").options == ("-DX=a -DB", "-w")
