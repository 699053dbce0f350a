"""Writes a whole dataset, in one pass over the study."""

from contextlib import ExitStack

from studyplatform.datasets.exports import descriptors
from studyplatform.datasets.exports.codebook import codebook
from studyplatform.datasets.exports.contents import Contents
from studyplatform.datasets.exports.credits import Credits
from studyplatform.datasets.exports.extract import Extract
from studyplatform.datasets.exports.files import Folder
from studyplatform.datasets.exports.progress import Progress
from studyplatform.datasets.exports.readme import readme
from studyplatform.datasets.exports.recordings import recording_of, recording_path
from studyplatform.datasets.exports.summary import summarise
from studyplatform.datasets.exports.table import FigureTable, RecordTable, TaskFigureTable
from studyplatform.datasets.exports.table_files import TableFiles
from studyplatform.datasets.exports.toolkit import metadata_of
from studyplatform.results.attempts import attempts_in
from studyplatform.results.task_results.runs import task_runs_in
from studyplatform.results.task_results.sets import results_from
from studyplatform.review.flags import inspect_runs_of


class Outdated(Exception):
    """Someone who is in the dataset withdrew, was erased or refused release as it was written."""


def write_dataset(
    extract: Extract, credit: Credits, folder: Folder, progress: Progress, *, recordings: bool
) -> Contents:
    """If it raises, `folder` holds part of a dataset, which the caller must delete."""
    contents = Contents(extract, credit.with_defaults(extract.study), recordings)
    inspect_runs_of(extract.study, progress.pulse)
    _write_tables(contents, folder, progress)
    progress.begin("Taking checksums")
    for name in contents.tables:
        folder.adopt(f"{name}.csv")
        folder.adopt(f"{name}.parquet")
    _write_documents(contents, folder)
    folder.seal()
    if not extract.still_holds(contents.participant_ids, contents.imported_ids):
        raise Outdated
    return contents


def _write_tables(contents: Contents, folder: Folder, progress: Progress) -> None:
    extract = contents.extract
    progress.begin("Writing runs", runs=extract.runs().count())
    with ExitStack() as stack:
        files = {
            name: TableFiles(
                folder.root,
                name,
                table.columns_for(simulated=extract.simulated, public=extract.public),
                stack,
            )
            for name, table in contents.tables.items()
        }
        for batch in extract.batches():
            folder.require_space()
            contents.take_in(batch)
            for name, table in contents.tables.items():
                if isinstance(table, RecordTable):
                    files[name].add(table.rows(batch), progress.pulse)
            logged = batch.recorded_runs if contents.with_recordings else []
            for run in logged:
                folder.write(recording_path(run), recording_of(run, extract))
                progress.advance(1)
            contents.recordings += len(logged)
            progress.advance(len(batch.runs) - len(logged))
        contents.games = summarise(extract, contents.attempts)
        contents.task_sets = results_from(extract.offers, contents.task_runs)
        for name, table in contents.tables.items():
            if isinstance(table, FigureTable):
                files[name].add(table.rows(contents.games), progress.pulse)
            elif isinstance(table, TaskFigureTable):
                files[name].add(table.rows(extract, contents.task_sets), progress.pulse)
    contents.rows = {name: each.row_count for name, each in files.items()}


def _write_documents(contents: Contents, folder: Folder) -> None:
    extract = contents.extract
    if extract.public:
        everyone = attempts_in(extract.study, simulated=extract.simulated)
        contents.whole_study = summarise(extract, everyone)
        task_runs = task_runs_in(extract.study, simulated=extract.simulated)
        contents.counted_task_runs_in_study = sum(each.counts for each in task_runs)
    for game in contents.games:
        if game.metadata_path:
            folder.write_json(game.metadata_path, metadata_of(game))
    folder.write_text("README.md", readme(contents))
    folder.write_text("codebook.md", codebook(contents))
    folder.write_json(descriptors.DATA_PACKAGE, descriptors.data_package(contents, folder.digests))
    folder.write_json(descriptors.CROISSANT, descriptors.croissant(contents, folder.digests))
