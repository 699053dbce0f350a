"""A made-up translation of every marked text, built without gettext's programs.

It turns Latin letters into Hebrew ones, so any Latin word left on a page was never marked.
"""

import ast
import re
import struct
from html.parser import HTMLParser

from django.conf import settings
from django.utils.translation.template import templatize

LANGUAGE = "he"  # written from right to left, and Django's own messages exist in it
_ROOT = settings.BUNDLED_GAMES.parent
_MARKERS = {"_", "gettext", "gettext_lazy", "gettext_noop", "ngettext", "ngettext_lazy"}
_LITERAL = r"""u?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_CALL = re.compile(rf"\b(?:n?gettext|_)\(({_LITERAL}(?:, {_LITERAL})?)")
_KEPT_OR_LETTER = re.compile(r"%\(\w+\)\w|<[^>]+>|&\w+;|([A-Za-z])")
_HEADER = "Content-Type: text/plain; charset=UTF-8\nPlural-Forms: nplurals=2; plural=(n != 1);\n"


def garble(text):
    def replace(match):
        return chr(0x5D0 + ord(match[1].lower()) - ord("a")) if match[1] else match[0]

    return _KEPT_OR_LETTER.sub(replace, text)


def write_catalog(folder):
    """In the layout of a GNU .mo file, where a null joins a singular to its plural."""
    messages = {"\0".join(forms) for forms in (*_in_templates(), *_in_python())}
    entries = sorted({"": _HEADER, **{text: garble(text) for text in messages}}.items())
    strings = [entry[side].encode() for side in (0, 1) for entry in entries]
    offset, tables = 28 + 8 * len(strings), b""
    for string in strings:
        tables += struct.pack("<2I", len(string), offset)
        offset += len(string) + 1
    header = struct.pack("<7I", 0x950412DE, 0, len(entries), 28, 28 + 8 * len(entries), 0, 0)
    path = folder / LANGUAGE / "LC_MESSAGES" / "django.mo"
    path.parent.mkdir(parents=True)
    path.write_bytes(header + tables + b"\0".join(strings) + b"\0")


def _in_templates():
    for path in (_ROOT / "templates").rglob("*.html"):
        for arguments in _CALL.findall(templatize(path.read_text())):
            yield ast.literal_eval(f"({arguments},)")


def _in_python():
    for path in (_ROOT / "studyplatform").rglob("*.py"):
        source = path.read_text()
        for node in ast.walk(ast.parse(source)) if "gettext" in source else ():
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in _MARKERS:
                texts = [arg.value for arg in node.args if isinstance(arg, ast.Constant)]
                if texts:
                    yield [text for text in texts if isinstance(text, str)]


class _Words(HTMLParser):
    """What is read on a page or read out from it. Codes, addresses and styles are not words."""

    _SPOKEN = ("alt", "aria-label", "placeholder", "title", "data-copied", "data-passed")

    def __init__(self):
        super().__init__()
        self.found, self._skipping = [], None

    def handle_starttag(self, tag, attrs):
        if tag in ("code", "style") or ("translate", "no") in attrs:
            self._skipping = tag
        self.found += [value for name, value in attrs if name in self._SPOKEN]

    def handle_endtag(self, tag):
        if tag == self._skipping:
            self._skipping = None

    def handle_data(self, data):
        if not self._skipping:
            self.found.append(re.sub(r"https?://\S+", "", data))


def unmarked_words(html):
    """Single letters are the names of keys."""
    words = _Words()
    words.feed(html)
    return set(re.findall(r"[A-Za-z]{2,}", " ".join(words.found)))
