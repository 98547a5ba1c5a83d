"""`anydev devices`: list the devices, and why any backend is unusable."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict

from anydev import speedups
from anydev.errors import TargetError
from anydev.messages import render_table
from anydev.plugin import extensions
from anydev.registry import discovery, shipped
from anydev.targets import routing


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument("--json", action="store_true", help="print JSON, with each device's limits")


def _problems(known: dict[str, str]) -> list[tuple[list[str], str]]:
    """Add the backends that are not installed, and join aliases that fail for one reason."""
    problems = dict(known)
    for api in sorted(shipped.FOLDERS.keys() - discovery.installed()):
        try:
            routing.backend(api)
        except TargetError as error:
            problems[api] = str(error)
    grouped: dict[str, list[str]] = {}
    for name, reason in (problems | discovery.failures).items():
        short = reason.removeprefix(f"the {name} backend ").removeprefix("is not usable: ")
        grouped.setdefault(short.removeprefix("is "), []).append(name)
    return [(names, reason) for reason, names in grouped.items()]


def _extensions() -> dict[str, tuple[str, str]]:
    """Give the state of the core's C extensions, and of those of the backends that are loaded."""
    for name in speedups.NAMES:
        speedups.load(name)
    return dict(sorted(extensions.states.items()))


def _print_missing(states: dict[str, tuple[str, str]]) -> None:
    grouped: dict[str, list[str]] = {}
    for name, (_, reason) in states.items():
        if reason:
            grouped.setdefault(reason, []).append(name)
    if grouped:
        print("\nMissing C extensions, without which launches and copies are slower:")
    for reason, names in grouped.items():
        print(f"  {', '.join(names)}: {reason}")


def run(args: argparse.Namespace) -> int:
    """Print the devices and the problems, as a table or as JSON."""
    survey = routing.survey()
    faults = {adapter: routing.diagnose(adapter) for adapter in survey.adapters}
    problems = [([str(adapter.target)], fault) for adapter, fault in faults.items() if fault]
    missing = (gpu for api in discovery.installed() for gpu in routing.missing_gpus(api))
    problems += [
        ([f"{gpu.target} ({gpu.info.name})"], gpu.info.warning)
        for gpu in dict.fromkeys(missing)
        if gpu.info.warning
    ]
    problems += _problems(survey.problems)
    states = _extensions()
    if args.json:
        devices = [
            {
                "target": str(adapter.target),
                "backend": adapter.backend,
                "name": adapter.info.name,
                "features": sorted(adapter.features),
                "languages": sorted(adapter.languages),
                "limits": asdict(adapter.info.limits),
                **({"fault": fault} if fault else {}),
                **({"warning": adapter.info.warning} if adapter.info.warning else {}),
            }
            for adapter, fault in faults.items()
        ]
        unusable = {name: reason for names, reason in problems for name in names}
        found = {
            name: {"state": state, **({"reason": reason} if reason else {})}
            for name, (state, reason) in states.items()
        }
        print(json.dumps({"devices": devices, "unusable": unusable, "extensions": found}, indent=2))
        return 0
    rows = []
    for adapter, fault in faults.items():
        flags = " ".join(sorted(adapter.features - {adapter.backend}))
        rows.append((adapter.target, adapter.info.name, "unusable: see below" if fault else flags))
    print(render_table(("target", "device", "flags"), rows))
    for adapter, fault in faults.items():
        if adapter.info.warning and not fault:
            print(f"\nWarning for {adapter.target}: {adapter.info.warning}")
    _print_missing(states)
    if problems:
        print("\nUnusable:")
    for names, reason in problems:
        print(f"  {', '.join(names)}: {reason}")
    return 0
