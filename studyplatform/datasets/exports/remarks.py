"""What whoever made a dataset should know before they open it."""

from collections.abc import Iterator

from studyplatform.datasets.exports.contents import Contents
from studyplatform.datasets.exports.public import effect_on_baselines


def remarks_on(contents: Contents) -> Iterator[str]:
    if contents.extract.public:
        yield effect_on_baselines(contents)
    for game in contents.games:
        if game.metadata_withheld:
            yield f"{game.identifier}: metadata.json is withheld ({game.metadata_withheld})."
