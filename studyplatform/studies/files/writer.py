"""Writes a study's file for people to read and edit."""

import re
from decimal import Decimal
from enum import Enum
from typing import Any

import tomlkit
from pydantic import BaseModel
from tomlkit.items import Item, String, StringType, Table, Trivia

from studyplatform.studies.spec.study import StudySpec

_WIDEST_LIST = 80
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


def write_study(spec: StudySpec) -> str:
    """Everything that is set, defaults too, so that the file outlasts a change of defaults."""
    document = tomlkit.document()
    for key, value in [("slug", spec.slug), ("title", spec.title)]:
        document[key] = _item(value)
    for key, value in spec:
        if key not in document and value != ():
            document[key] = _item(value)
    return tomlkit.dumps(document)


def _item(value: Any) -> Item:
    match value:
        case BaseModel():
            return _table(value)
        case (BaseModel(), *_):
            tables = tomlkit.aot()
            tables.extend(map(_table, value))
            return tables
        case tuple():
            values = tomlkit.array()
            values.extend(map(_item, value))
            return values.multiline(len(values.as_string()) > _WIDEST_LIST)
        case Enum():
            return _item(value.value)
        case str():
            return _text(value)
        case Decimal():
            return tomlkit.value(f"{value:f}")
        case float() if value.is_integer():
            return tomlkit.integer(int(value))
    plain: Item = tomlkit.item(value)
    return plain


def _table(part: BaseModel) -> Table:
    table = tomlkit.table()
    for key, value in part:
        was_emptied = value in ("", ()) and _default_of(part, key)
        if was_emptied or not _is_blank(value):
            table[key] = _item(value)
    return table


def _is_blank(value: Any) -> bool:
    if isinstance(value, BaseModel):
        return all(_is_blank(inner) for _, inner in value)
    return value in (None, "", ())


def _default_of(part: BaseModel, key: str) -> Any:
    return type(part).model_fields[key].get_default(call_default_factory=True)


def _text(text: str) -> String:
    # tomlkit's own escaping can write \e, which TOML 1.0 does not have.
    escaped = _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text.replace("\\", "\\\\"))
    if "\n" not in text:
        return String(StringType.SLB, text, escaped.replace('"', '\\"'), Trivia())
    # The spec strips the line break before the closing quotes.
    escaped = escaped.replace('"""', '""\\"')
    return String(StringType.MLB, text, f"\n{escaped}\n", Trivia())
