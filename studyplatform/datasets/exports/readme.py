"""A dataset's README."""

from collections.abc import Iterator
from importlib.metadata import version

from studyplatform.datasets.exports import markdown
from studyplatform.datasets.exports.contents import DatasetContents, amount
from studyplatform.datasets.exports.credits import NO_LICENCE
from studyplatform.datasets.exports.markdown import plain
from studyplatform.datasets.exports.methods import methods
from studyplatform.datasets.exports.public import effect_on_figures, public_section
from studyplatform.datasets.exports.tables.figures import CAVEATS
from studyplatform.scoring.baselines import Rule

_SIMULATED = "**Simulated data.** Programs played these runs. They say nothing about people."
_NOT_PUBLIC = """\
**For the research team. Do not publish it.** It may hold people who did not allow release, free
text, exact times, and the frames and solutions of games that are not public. It cannot follow a
later withdrawal or erasure: export it again then, and delete this copy."""
_BASELINES_EXAMPLE = """\
```python
import pandas as pd

levels = pd.read_parquet("levels.parquet")
finished = levels[levels.in_baseline & levels.completed]
medians = finished.groupby(["game", "seed", "level"]).actions.quantile(0.5, "higher")
```"""
_CHECKING = """\
`sha256sum --check checksums.sha256` checks the files. `studyplatform verify FOLDER` replays the
runs and recomputes the baselines. No game’s code is included."""
_RECORDINGS = """\
A recording has a line of JSON per action, as the `arc-agi` toolkit writes them, and begins with the
opening `RESET`, which is free. A `RESET` in a study restarts the level, never the game: set
`ONLY_RESET_LEVELS=true` to replay one in the toolkit. `seed` is given unless it is 0, and
`simulated` if a program played."""


def readme(contents: DatasetContents) -> str:
    extract, credit = contents.extract, contents.credit
    return markdown.document(
        [
            f"# {plain(contents.title)}",
            _SIMULATED * extract.simulated,
            _NOT_PUBLIC * (not extract.public),
            f"- Creator: {plain(credit.creator)}\n"
            f"- Licence: {plain(credit.licence) or NO_LICENCE}\n"
            f"- Source: {plain(credit.url)}\n"
            f"- Exported on {contents.made_on} by studyplatform {version('studyplatform')}",
            "## Methods",
            methods(contents),
            " ".join(CAVEATS) * contents.reports_baselines,
            "Those who had withdrawn or been erased before the export are in no file or figure.",
            *(public_section(contents) if extract.public else ()),
            "## Files",
            markdown.table(("File", "Rows", "Holds"), _files(contents)),
            _BASELINES_EXAMPLE * contents.reports_baselines,
            *(data.example for data in extract.kinds),
            _CHECKING,
            _RECORDINGS * bool(contents.recordings),
            *_toolkit(contents),
        ]
    )


def _files(contents: DatasetContents) -> Iterator[tuple[str, str, str]]:
    for name, table in contents.tables.items():
        yield f"`{name}.csv`, `.parquet`", f"{contents.rows[name]:,}", table.description
    held = (
        f"{amount(contents.recordings, 'recording')}: each logged run of a game, with its frames."
    )
    yield "`recordings/GAME/RUN.jsonl`", "", held if contents.with_recordings else "Not exported."
    yield "`codebook.md`", "", "Every column, code and question."
    yield "`datapackage.json`, `croissant.json`", "", "The same, for programs."


def _toolkit(contents: DatasetContents) -> Iterator[str]:
    if not contents.games:
        return
    yield "## Scoring agents against these baselines"
    yield (
        "Put a game’s file beside its code in the toolkit’s `environment_files`, in place of the "
        "`metadata.json` there. The toolkit then scores against its `baseline_actions`."
        + " They are rounded to whole actions, as it requires."
        * (contents.extract.rule == Rule.MEAN)
    )
    rows = []
    for game in contents.games:
        if game.metadata_withheld:
            said = f"Withheld: {game.metadata_withheld}."
        else:
            said = f"`{game.metadata_path}`"
            if game.seed:
                said += f". Rename it `metadata.json`, and make the game with `seed={game.seed}`"
            if not game.version:
                levels = amount(len(game.levels), "level")
                said += f". The game was not installed: check that it has {levels}"
        rows.append((f"`{game.identifier}`", game.seed, said))
    yield markdown.table(("Game", "Seed", "File"), rows)


def remarks_on(contents: DatasetContents) -> Iterator[str]:
    if contents.extract.public:
        yield effect_on_figures(contents)
    for game in contents.games:
        if game.metadata_withheld:
            yield f"{game.identifier}: metadata.json is withheld ({game.metadata_withheld})."
