"""Target strings: their syntax, the meaning of their flags, and the devices that they pick."""
