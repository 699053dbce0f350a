"""The kinds of environment that a study can hold, such as games and tasks.

Each is an app in `studyplatform.kinds` that registers itself when it is ready. Other code asks a
run's or a version's kind what to do, and never tests which kind it is.
"""


class Kind:
    name: str  # stored with each version and run
    noun: str  # what staff pages call one of them
    level_noun: str = "level"
    data: str = "studyplatform.datasets.kind_data.KindData"  # its results, exports and imports
    has_baselines: bool = False


_kinds: dict[str, Kind] = {}


def register(kind: Kind) -> None:
    _kinds[kind.name] = kind


def kind_named(name: str) -> Kind:
    return _kinds[name]


def all_kinds() -> list[Kind]:
    """In the order of INSTALLED_APPS."""
    return list(_kinds.values())
