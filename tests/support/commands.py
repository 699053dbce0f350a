import io
import json

from django.core.management import call_command


def output_of(*arguments):
    """A command's standard output, run in this process."""
    printed = io.StringIO()
    call_command(*map(str, arguments), stdout=printed, stderr=io.StringIO())
    return printed.getvalue()


def remarks_of(*arguments):
    remarks = io.StringIO()
    call_command(*map(str, arguments), stdout=io.StringIO(), stderr=remarks)
    return remarks.getvalue()


def baselines(slug, *options):
    return json.loads(output_of("baselines", slug, "--format", "json", *options))
