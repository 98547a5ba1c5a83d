"""`anydev cache`."""

from anydev.cli import main
from anydev.plugin import cached


def test_the_command(cache_dir, capsys):
    cached(["k"], lambda: bytes(2000))
    assert main(["cache", "info"]) == 0
    assert f"user   1        2.0 KiB  1.0 GiB  {cache_dir}" in capsys.readouterr().out
    assert main(["cache", "clear"]) == 0
    assert "Removed 1 " in capsys.readouterr().out
    assert list((cache_dir / "v1").iterdir()) == []
