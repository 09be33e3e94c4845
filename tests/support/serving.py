"""A real server, in a process of its own."""

import os
import re
import signal
import subprocess
from contextlib import contextmanager

from command import COMMAND


@contextmanager
def running_server(target, *options, token=None):
    environment = os.environ | {"ELITENESS_TOKEN": token or ""}
    command = [*COMMAND, "serve", str(target), "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield process, re.search(r"http://\S+", process.stderr.readline())[0]
        finally:
            process.send_signal(signal.SIGINT)
            messages = process.stderr.read()
    assert "Traceback" not in messages, messages


@contextmanager
def served(target, *options, token=None):
    with running_server(target, *options, token=token) as (_, address):
        yield address
