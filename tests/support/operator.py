"""Runs an installation's commands in one process, as each would take seconds to start its own."""

import io
import json
import subprocess
import sys
from contextlib import contextmanager, redirect_stdout

import django
from django.core.management import call_command
from django.db import connection


@contextmanager
def operator_of(site):
    """Yields a function that runs a command, which must succeed, and returns what it printed."""
    with subprocess.Popen(
        [sys.executable, "-m", __name__],
        env=site.environment | {"DJANGO_SETTINGS_MODULE": "studyplatform.settings"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:

        def run(*arguments):
            print(json.dumps(list(map(str, arguments))), file=process.stdin, flush=True)
            printed, failure = json.loads(process.stdout.readline())
            assert not failure, f"{printed}\n{failure}"
            return printed

        yield run


if __name__ == "__main__":
    django.setup()
    for line in sys.stdin:
        failure = ""
        with redirect_stdout(io.StringIO()) as printed:
            try:
                call_command(*json.loads(line))
            except Exception as error:
                failure = repr(error)
        connection.close()
        print(json.dumps([printed.getvalue(), failure]), flush=True)
