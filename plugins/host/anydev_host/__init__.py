"""The CPU backend. Importing it and listing its devices compile nothing."""

# ruff: noqa: F403, since the core finds the hooks among these modules' names
from anydev_host import machine
from anydev_host.devices import *
from anydev_host.functions import *
from anydev_host.images import *
from anydev_host.launch import *
from anydev_host.memory import *
from anydev_host.modules import *
from anydev_host.streams import *

anydev_api_version = 2
anydev_flags = machine.FLAGS | {"sanitize"}
