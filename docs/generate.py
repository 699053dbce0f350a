"""Writes the reference pages from the code: `make reference`, or `python -m docs.generate [DIR]`.

Each page keeps what stands above its marker. The sentences that explain settings and protocol keys
are in meanings.toml, and one that is missing or left over is an error.
"""

import argparse
import ast
import inspect
import json
import os
import re
import sys
import tempfile
import textwrap
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import Any

import django
from django.core.management import get_commands, load_command_class
from django.urls import URLPattern, URLResolver, get_resolver

DOCS = Path(__file__).parent
MARKER = "<!-- `make reference` writes the rest of this page from the code. -->"
MEANINGS = tomllib.loads((DOCS / "meanings.toml").read_text())

type Schema = dict[str, Any]


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cell.replace('|', r'\|') for cell in row)} |" for row in lines)


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}." if text else ""


def _meanings(section: str, names: Iterable[str]) -> dict[str, str]:
    meanings = MEANINGS.get(section, {})
    if differing := sorted(meanings.keys() ^ set(names)):
        sys.exit(f"[{section}] in docs/meanings.toml and the code differ in: {differing}")
    return meanings


def commands() -> Iterator[str]:
    for name, app in sorted(get_commands().items()):
        if not app.startswith("studyplatform.") or name == "runserver":
            continue
        command = load_command_class(app, name)
        # Django's own options would repeat under every command.
        parser = argparse.ArgumentParser(f"studyplatform {name}", add_help=False)
        command.add_arguments(parser)
        yield from (f"## {name}", command.help, f"```text\n{parser.format_help().strip()}\n```")


def settings() -> Iterator[str]:
    defaults: dict[str, str] = {}
    for module in ("studyplatform.home", "studyplatform.settings"):
        for node in ast.walk(ast.parse(Path(import_module(module).__file__).read_text())):
            match node:
                case ast.Call(args=[ast.Constant(str(name)), *rest]) if _is_variable(name):
                    match rest:
                        case [ast.Constant(int() | float() as default)]:
                            defaults[name] = f"`{json.dumps(default)}`"
                        case _:
                            defaults[name] = "Unset"
    rows = ((f"`{n}`", defaults[n], text) for n, text in _meanings("settings", defaults).items())
    yield from ("## Variables", _table(("Variable", "Default", "Meaning"), rows))


def _is_variable(name: str) -> bool:
    return name.isidentifier() and (name.startswith("STUDYPLATFORM_") or name.endswith("_URL"))


def protocol_keys() -> Iterator[str]:
    schema = import_module("studyplatform.studies.study_file").StudySpec.model_json_schema()
    yield from _keys("", "The top of the file", schema, schema["$defs"])


def _keys(path: str, heading: str, table: Schema, definitions: Schema) -> Iterator[str]:
    values, tables = {}, []
    for name, given in table["properties"].items():
        field, below = _resolved(given, definitions), f"{path}.{name}".lstrip(".")
        item = _resolved(field.get("items", {}), definitions)
        if "properties" in field:
            tables.append((below, f"`[{below}]`", field))
        elif "properties" in item:
            tables.append((below, f"`[[{below}]]`", item))
        else:
            default = "Required" if name in table.get("required", ()) else _default(field)
            values[name] = (_accepted(field, definitions), default)
    meanings = _meanings(path or "study", values)
    rows = ((f"`{name}`", *values[name], text) for name, text in meanings.items())
    yield from (f"## {heading}", _table(("Key", "Takes", "Default", "Meaning"), rows))
    for each in tables:
        yield from _keys(*each, definitions)


def _resolved(field: Schema, definitions: Schema) -> Schema:
    """A field's schema, with references followed and the first of its alternatives taken."""
    own = {key: value for key, value in field.items() if key not in ("$ref", "anyOf")}
    if "$ref" in field:
        return _resolved(definitions[field["$ref"].rpartition("/")[2]], definitions) | own
    return _resolved(field["anyOf"][0], definitions) | own if "anyOf" in field else own


def _accepted(field: Schema, definitions: Schema) -> str:
    if "enum" in field:
        return ", ".join(f'`"{value}"`' for value in field["enum"])
    if field["type"] == "array":
        return f"A list of {_accepted(_resolved(field['items'], definitions), definitions).lower()}"
    words = {"string": "Text", "boolean": "True or false", "integer": "A whole number"}
    kind = "A date and time" if "format" in field else words.get(field["type"], "A number")
    bounds = {
        "minimum": "from",
        "exclusiveMinimum": "above",
        "maximum": "up to",
        "exclusiveMaximum": "below",
    }
    return " ".join(
        [kind, *(f"{w} {int(field[key]):,}" for key, w in bounds.items() if key in field)]
    )


def _default(field: Schema) -> str:
    if "default" not in field:
        return "The standard text"
    if field["default"] in (None, "", []):
        return "None"
    is_amount = field["type"] == "number"  # which the schema gives as a string
    return f"`{field['default'] if is_amount else json.dumps(field['default'])}`"


def columns() -> Iterator[str]:
    yield import_module("studyplatform.datasets.exports.codebook").reference().strip()


def routes() -> Iterator[str]:
    paths = import_module("studyplatform.api.routes").api.get_openapi_schema()["paths"]
    rows = (
        (
            f"`{method.upper()} {path}`",
            f"{_sentence(does['summary'])} {does.get('description', '')}",
        )
        for path, methods in paths.items()
        for method, does in methods.items()
    )
    yield "## The agents' API"
    yield _table(("Request", "Purpose"), ((path, " ".join(text.split())) for path, text in rows))
    pages = [page for page in _pages(get_resolver(), "/") if not page[0].startswith("/api/")]
    for heading, group in groupby(sorted(pages, key=_readers), key=_readers):
        yield from (f"## {heading}", _table(("Address", "View"), ((f"`{a}`", v) for a, v in group)))


def _pages(resolver: URLResolver, prefix: str) -> Iterator[tuple[str, str]]:
    for each in resolver.url_patterns:
        address = prefix + str(each.pattern)
        if isinstance(each, URLPattern):
            yield address, f"`{each.lookup_str.removeprefix('studyplatform.')}`"
        else:
            yield from _pages(each, address)


def _readers(page: tuple[str, str]) -> str:
    if page[0].startswith(("/health/", "/metrics")):
        return "Health and metrics"
    return "Staff pages" if page[0].startswith("/staff/") else "Participant and public pages"


def research() -> Iterator[str]:
    api = import_module("studyplatform.research")
    for name in ("load", "Study", "Result", "Comparison", "StudyError"):
        yield from _documented("##", name, named := getattr(api, name))
        for member, value in vars(named).items():
            if not member.startswith("_"):
                yield from _documented("###", f"{name}.{member}", value)


def _documented(heading: str, name: str, value: Any) -> Iterator[str]:
    yield f"{heading} {name}"
    if isinstance(value, property | cached_property):
        getter = value.fget if isinstance(value, property) else value.func
        yield f"```python\n{name}: {_definition(getter).returns.id}\n```"
    elif inspect.isfunction(value):
        function = _definition(value)
        arguments = ast.unparse(function.args).removeprefix("self").lstrip(", ").replace("=", " = ")
        yield f"```python\n{name}({arguments}) -> {ast.unparse(function.returns).strip("'")}\n```"
    # Arguments and attributes become lists.
    text = re.sub(r"^(Args|Attributes):\n", "", inspect.getdoc(value), flags=re.MULTILINE)
    yield re.sub(r"^    (\w+):", r"- `\1`:", text, flags=re.MULTILINE).replace("\n        ", " ")


def _definition(function: Any) -> Any:
    return ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]


def write(folder: Path) -> None:
    for section in (commands, settings, protocol_keys, columns, routes, research):
        name = f"{section.__name__.replace('_', '-')}.md"
        introduction = (DOCS / "reference" / name).read_text().partition(MARKER)[0].strip()
        (folder / name).write_text("\n\n".join([introduction, MARKER, *section()]) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.clear()  # some options take their defaults from it
        os.environ |= {
            "COLUMNS": "92",
            "DJANGO_SETTINGS_MODULE": "studyplatform.settings",
            "STUDYPLATFORM_HOME": home,
        }
        django.setup()
        write(Path(sys.argv[1]) if sys.argv[1:] else DOCS / "reference")
