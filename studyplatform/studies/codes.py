"""Random codes that people read, type or find in a link."""

from django.utils.crypto import get_random_string

# No vowels, so that no code spells a word, and nothing that looks like something else.
_ALPHABET = "bcdfghjkmnpqrstvwxz23456789"


def new_token() -> str:
    return get_random_string(20, _ALPHABET)


def new_pseudonym() -> str:
    return f"p{get_random_string(9, _ALPHABET)}"


def new_completion_code() -> str:
    # The leading letter keeps a spreadsheet from reading the code as a number.
    return f"C{get_random_string(7, _ALPHABET.upper())}"
