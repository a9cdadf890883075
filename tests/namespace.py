"""A network and process namespace of a test's own. Nothing leaves it, and everything in it ends with it."""

import os
import shutil
import subprocess

import pytest

UNSHARE = ["unshare", *([] if os.geteuid() == 0 else ["-r"]), "-n", "-p", "-f", "--mount-proc", "--kill-child"]


def isolated(*tools, setup="true"):
    """The prefix that runs a command in a new namespace. Skips the test where that or one of `tools` is missing."""
    missing = [tool for tool in ("unshare", "ip", *tools) if not shutil.which(tool)]
    if missing or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        reason = f"needs {', '.join(missing) or 'permission to make a network namespace'}"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return [*UNSHARE, "bash", "-ec", f'ip link set lo up; {setup}; "$@"; exit', "namespace"]
