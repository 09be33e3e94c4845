"""Running the command as a user's shell does."""

import subprocess
import sys

COMMAND = [sys.executable, "-m", "eliteness"]


def eliteness(*arguments, status=0, **options):
    result = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", **options)
    assert result.returncode == status, result.stderr
    return result
