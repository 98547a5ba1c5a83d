"""`anydev devices`."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict

from anydev import registry, routing, table
from anydev.errors import TargetError
from anydev.hardware import Device


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, with each device's limits")


def _problems(known: dict[str, str]) -> list[tuple[list[str], str]]:
    """Add the backends that are not installed, and join aliases that fail for one reason."""
    problems = dict(known)
    for api in sorted(registry.SHIPPED.difference(registry.installed())):
        try:
            registry.backend(api)
        except TargetError as error:
            problems[api] = str(error)
    grouped: dict[str, list[str]] = {}
    for name, reason in (problems | registry.failures()).items():
        short = reason.removeprefix(f"the {name} backend ").removeprefix("is not usable: ")
        grouped.setdefault(short.removeprefix("is "), []).append(name)
    return [(names, reason) for reason, names in grouped.items()]


def _flags(dev: Device) -> str:
    return " ".join(sorted(dev.features - {dev.backend}))


def run(args: argparse.Namespace) -> int:
    survey = routing.survey()
    faults = {dev: routing.fault(dev) for dev in survey.devices}
    problems = [([str(dev.target)], fault) for dev, fault in faults.items() if fault]
    problems += _problems(survey.problems)
    if args.json:
        devices = [
            {
                "target": str(dev.target),
                "backend": dev.backend,
                "name": dev.name,
                "features": sorted(dev.features),
                "languages": sorted(dev.languages),
                "limits": asdict(dev.limits),
                **({"fault": faults[dev]} if faults[dev] else {}),
                **({"warning": dev._info.warning} if dev._info.warning else {}),
            }
            for dev in survey.devices
        ]
        unusable = {name: reason for names, reason in problems for name in names}
        print(json.dumps({"devices": devices, "unusable": unusable}, indent=2))
        return 0
    rows = [
        (dev.target, dev.name, "unusable: see below" if faults[dev] else _flags(dev))
        for dev in survey.devices
    ]
    print(table.render(("target", "device", "flags"), rows))
    for dev in survey.devices:
        if dev._info.warning and not faults[dev]:
            print(f"\nWarning for {dev.target}: {dev._info.warning}")
    if problems:
        print("\nUnusable:")
    for names, reason in problems:
        print(f"  {', '.join(names)}: {reason}")
    return 0
