"""Writes `perf script` text, and classifies it."""

import json
from pathlib import Path

from support.harness import kymo

KERNEL = "[kernel.kallsyms]"


def frame(function, module="/opt/app"):
    address = 0xFFFFFFFF81000010 if module == KERNEL else 0x1234
    return f"{address:16x} {function}{'' if function == '[unknown]' else '+0x1f'} ({module})"


def sample(*stack, weight=10, command="app", ids="7", event="cycles", time="1.000000"):
    """A frame is a function, or that and its module. The innermost comes first."""
    frames = (frame(one) if isinstance(one, str) else frame(*one) for one in stack)
    return f"{command} {ids:>5} {time:>12}: {weight:>10} {event}: \n" + "".join(f"\t{one}\n" for one in frames) + "\n"


def classify(script, rules, *flags, **options):
    """Either may be bytes."""
    for name, content in [("script.txt", script), ("rules.map", rules)]:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return kymo("classify", "script.txt", "--map", "rules.map", *flags, **options)


def weights(script, rules="", *flags):
    """By class or unmatched symbol, of an input that needs no warning."""
    done = classify(script, rules, "--json", *flags)
    assert "kymo:" not in done.stderr
    result = json.loads(done.stdout)
    return {row["name"]: row["weight"] for row in result["classes"] + result["unmatched"]}
