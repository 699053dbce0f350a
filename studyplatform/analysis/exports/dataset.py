"""Writes a whole dataset, in one pass over the study."""

from contextlib import ExitStack

from studyplatform.analysis.attempts import attempts_in
from studyplatform.analysis.exports import descriptors
from studyplatform.analysis.exports.codebook import codebook
from studyplatform.analysis.exports.contents import Contents
from studyplatform.analysis.exports.credits import Credits
from studyplatform.analysis.exports.extract import Extract
from studyplatform.analysis.exports.files import Folder
from studyplatform.analysis.exports.progress import Progress
from studyplatform.analysis.exports.readme import readme
from studyplatform.analysis.exports.recordings import recording_of, recording_path
from studyplatform.analysis.exports.summary import summarise
from studyplatform.analysis.exports.table import FigureTable, RecordTable, TaskFigureTable
from studyplatform.analysis.exports.table_files import TableFiles
from studyplatform.analysis.exports.toolkit import metadata_of
from studyplatform.analysis.services.flags import inspect_runs_of
from studyplatform.analysis.task_results.runs import task_runs_in
from studyplatform.analysis.task_results.sets import results_from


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
