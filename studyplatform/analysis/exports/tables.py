"""The tables of a study."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from studyplatform.analysis.exports.columns import Column
from studyplatform.analysis.exports.people import ANSWERS, IDENTITY_BASES, PARTICIPANTS
from studyplatform.analysis.exports.table import Table, paged
from studyplatform.analysis.figures import compute_figures
from studyplatform.analysis.models import Baseline
from studyplatform.analysis.selection import exclusion_of, is_fair_attempt, with_exclusions
from studyplatform.engine.contract import action_name
from studyplatform.play.models import LevelResult, LoggedAction, Run
from studyplatform.scoring.baselines import UPPER_MEDIAN
from studyplatform.studies.models import Participant, Study


def _runs(study: Study, simulated: bool) -> Iterator[Run]:
    runs = study.runs.filter(simulated=simulated)
    return paged(
        with_exclusions(runs.exclude(participant__outcome=Participant.Outcome.WITHDRAWN))
        .select_related("participant__cohort", "person", "protocol", "consent__version")
        .defer("protocol__document", "consent__version__text")
        .prefetch_related("levels", "pauses")
    )


def _levels(study: Study, simulated: bool) -> Iterator[LevelResult]:
    for run in _runs(study, simulated):
        yield from run.levels.all()


def _actions(study: Study, simulated: bool) -> Iterator[LoggedAction]:
    for run in _runs(study, simulated):
        if run.started_at:
            log = run.actions.filter(number__gt=0).order_by("number")
            yield from log.defer("frames", "available_actions")


def _paused_seconds(run: Run) -> float:
    return _seconds(sum((pause.length for pause in run.pauses.all()), timedelta()))


def _seconds(length: timedelta) -> float:
    return round(length.total_seconds(), 3)


BASELINES = Table[Baseline](
    "A row per level: the baseline, and how many runs it rests on.",
    [
        Column("game", "The game id.", lambda row: row.game_identifier),
        Column("level", "The level, from 1.", lambda row: row.level),
        Column(
            "baseline", "Actions. Empty if nobody completed the level.", lambda row: row.actions
        ),
        Column("n_reached", "Counted runs that reached the level.", lambda row: row.n_reached),
        Column("n_completed", "Counted runs that completed it.", lambda row: row.n_completed),
        Column("seed", "The game's seed.", lambda row: row.seed),
        Column("rule", "How the baseline follows from the counts.", lambda _: UPPER_MEDIAN),
    ],
    lambda study, simulated: compute_figures(study, simulated=simulated).baselines,
)

RUNS = Table[Run](
    "A row per run: its provenance, how it ended, and whether it counts.",
    [
        Column("run", "The run's id.", lambda run: run.token),
        Column(
            "participant",
            "The player's pseudonym.",
            lambda run: run.participant.pseudonym if run.participant else None,
        ),
        Column(
            "cohort",
            "The cohort through which they joined.",
            lambda run: run.participant.cohort.name if run.participant else None,
        ),
        Column(
            "cohort_kind",
            "That cohort's kind.",
            lambda run: run.participant.cohort.kind if run.participant else None,
        ),
        Column(
            "outcome",
            "How the player's participation ended.",
            lambda run: run.participant.outcome if run.participant else None,
        ),
        Column(
            "allows_release",
            "Whether they allow public release. Empty means no.",
            lambda run: run.participant.allows_release if run.participant else None,
        ),
        Column("game", "The game id.", lambda run: run.game_identifier),
        Column(
            "position", "Which of their measured games it was, from 1.", lambda run: run.position
        ),
        Column("purpose", "`study` or `practice`.", lambda run: run.purpose),
        Column("verdict", "`first`, `repeat`, `doubtful` or `imported`.", lambda run: run.verdict),
        Column(
            "verdict_reasons",
            "Reason codes, separated by spaces.",
            lambda run: " ".join(run.verdict_reasons),
        ),
        Column(
            "identity_basis",
            f"What the verdict rests on: {IDENTITY_BASES}.",
            lambda run: run.person.basis if run.person else None,
        ),
        Column("played_before", "Their answer after the game.", lambda run: run.played_before),
        Column("blind", "False if they had seen a debrief or the arcade.", lambda run: run.blind),
        Column("in_baseline", "Whether the run counts.", lambda run: not exclusion_of(run)),
        Column("excluded_because", "If it does not count, why.", exclusion_of),
        Column("actions", "Counted actions on all levels.", lambda run: run.action_count),
        Column("levels_completed", "Levels completed.", lambda run: run.levels_completed),
        Column(
            "level_actions",
            "Actions on each level reached, separated by spaces.",
            lambda run: " ".join(str(result.actions) for result in run.levels.all()),
        ),
        Column("end_reason", "Why the run ended.", lambda run: run.end_reason),
        Column("started_at", "When its first frame was stored.", lambda run: run.started_at),
        Column("ended_at", "When it ended, or was imported.", lambda run: run.ended_at),
        Column("paused_seconds", "Time not charged to the player.", _paused_seconds),
        Column(
            "hidden_seconds",
            "Time with the tab hidden, in all.",
            lambda run: _seconds(run.hidden_for),
        ),
        Column(
            "longest_hidden_seconds",
            "The longest such spell.",
            lambda run: _seconds(run.longest_hidden),
        ),
        Column("replay", "How a replay compared with the log.", lambda run: run.replay),
        Column("game_hash", "The content hash of the game version.", lambda run: run.content_hash),
        Column("engine_version", "The engine that began the run.", lambda run: run.engine_version),
        Column("seed", "The game's seed.", lambda run: run.seed),
        Column("policy", "The rules for resets and counting.", lambda run: run.policy),
        Column(
            "protocol_version",
            "The protocol that the run followed.",
            lambda run: run.protocol.version if run.protocol else None,
        ),
        Column(
            "consent_version",
            "The consent text that the player agreed to.",
            lambda run: run.consent.version.version if run.consent else None,
        ),
        Column("source_file", "The file that it was imported from.", lambda run: run.source_file),
        Column("source_id", "Its id in that file.", lambda run: run.source_id),
    ],
    _runs,
)

LEVELS = Table[LevelResult](
    "A row per ended run and level reached, in the form that can be imported again.",
    [
        Column("run", "The run's id.", lambda row: row.run.token),
        Column("game", "The game id.", lambda row: row.run.game_identifier),
        Column("level", "The level, from 1.", lambda row: row.level),
        Column("actions", "Actions on it, resets and undo included.", lambda row: row.actions),
        Column("completed", "False if the run ended on it.", lambda row: row.completed),
        Column("resets", "How many of the actions were resets.", lambda row: row.resets),
        Column("seed", "The game's seed.", lambda row: row.run.seed),
        Column(
            "in_baseline",
            "Whether this row counts.",
            lambda row: not exclusion_of(row.run) and is_fair_attempt(row.run, row.completed),
        ),
    ],
    _levels,
)

ACTIONS = Table[LoggedAction](
    "A row per counted action, with its timing and input device.",
    [
        Column("run", "The run's id.", lambda row: row.run.token),
        Column("game", "The game id.", lambda row: row.run.game_identifier),
        Column("number", "Its place in the run, from 1.", lambda row: row.number),
        Column("level", "The level that it counts for.", lambda row: row.level),
        Column(
            "action", "`RESET`, or `ACTION1` to `ACTION7`.", lambda row: action_name(row.action)
        ),
        Column("x", "A click's column, from 0 at the left.", lambda row: row.action.data.get("x")),
        Column("y", "A click's row, from 0 at the top.", lambda row: row.action.data.get("y")),
        Column("state", "The game's state after it.", lambda row: row.state),
        Column("levels_completed", "Levels completed after it.", lambda row: row.levels_completed),
        Column("received_at", "When the server received it.", lambda row: row.received_at),
        Column("think_ms", "The browser's time since the last paint.", lambda row: row.think_ms),
        Column("device", "`keyboard`, `mouse`, `touch` or `pen`.", lambda row: row.device),
        Column("patterns", "Whether colour patterns were on.", lambda row: row.patterns),
        Column("frame_hash", "A hash of the last frame after it.", lambda row: row.frame_hash),
        Column("in_baseline", "Whether its run counts.", lambda row: not exclusion_of(row.run)),
    ],
    _actions,
)

TABLES: dict[str, Table[Any]] = {
    "baselines": BASELINES,
    "runs": RUNS,
    "levels": LEVELS,
    "actions": ACTIONS,
    "participants": PARTICIPANTS,
    "answers": ANSWERS,
}
