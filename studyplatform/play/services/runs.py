"""Starts and ends runs, and says which tab holds one."""

from datetime import timedelta
from importlib.metadata import version as package_version

from django.db import transaction
from django.utils import timezone

from studyplatform.catalog.models import GameVersion
from studyplatform.engine.contract import RESET
from studyplatform.play.models import EndReason, LevelResult, ProblemReport, Purpose, Replay, Run
from studyplatform.play.refusals import Refusal, Refused
from studyplatform.play.services import provenance
from studyplatform.scoring.counts import LevelCount, Step, count_levels
from studyplatform.studies.models import Browser, Participant

ABANDON_AFTER = timedelta(hours=2)
MAX_REPORTS_PER_RUN = 20
ENGINE_VERSION = f"arcengine {package_version('arcengine')}"


@transaction.atomic
def start_run(
    participant: Participant,
    browser: Browser,
    game_version: GameVersion,
    *,
    seed: int = 0,
    purpose: Purpose = Purpose.STUDY,
) -> Run:
    """Create a run with its exposure and verdict. No frame exists until a socket opens it."""
    consent = participant.consents.filter(ended_at=None).first()
    if consent is None:
        raise Refused(Refusal.NO_CONSENT)
    verdict, reasons = provenance.expose(participant.person, browser, game_version.game.name)
    protocol = participant.protocol
    is_measured = purpose == Purpose.STUDY
    run = new_run(game_version, browser, seed=seed, purpose=purpose)
    run.study_id, run.participant, run.person = (
        participant.study_id,
        participant,
        participant.person,
    )
    run.protocol, run.consent, run.simulated = protocol, consent, participant.simulated
    run.verdict, run.verdict_reasons = verdict, reasons
    run.time_limit = protocol.time_limit if is_measured else None
    run.action_cap = protocol.action_cap if is_measured else None
    run.save()
    provenance.verdict_entry(run).save()
    return run


def new_run(game_version: GameVersion, browser: Browser, *, seed: int, purpose: Purpose) -> Run:
    return Run(
        purpose=purpose,
        policy=Run.Policy.STUDY,
        browser=browser,
        game_version=game_version,
        game_identifier=game_version.identifier,
        game_name=game_version.game.name,
        content_hash=game_version.content_hash,
        engine_version=ENGINE_VERSION,
        seed=seed,
        abandon_at=timezone.now() + ABANDON_AFTER,
    )


@transaction.atomic
def hold_run(run_id: int, browser: Browser, tab: str, *, take_over: bool) -> None:
    """Make `tab` the one that may act. A tab that only reconnects never takes the run back."""
    run = Run.objects.select_for_update(no_key=True).get(pk=run_id)
    if run.holder not in ("", tab) and not take_over:
        raise Refused(Refusal.TAKEN_OVER)
    if run.holder != tab:
        run.holder = tab
        run.save(update_fields=["holder"])
    if run.browser_id != browser.pk:
        provenance.expose_in_browser(run, browser)


@transaction.atomic
def end_run(run_id: int, reason: EndReason, *, fault: str = "") -> None:
    """End a run and count its levels from the log. The first reason stands."""
    run = Run.objects.select_for_update(no_key=True).get(pk=run_id)
    if run.ended_at:
        return
    run.ended_at, run.end_reason, run.fault = timezone.now(), reason, fault
    run.revision += 1
    if run.started_at:
        log = run.actions.filter(number__gt=0).order_by("number")
        steps = (
            Step(levels_completed, is_reset=action_id == RESET)
            for levels_completed, action_id in log.values_list("levels_completed", "action_id")
        )
        counts = count_levels(steps, won=reason == EndReason.WON)
        LevelResult.objects.bulk_create(level_result(run, count) for count in counts)
    else:
        run.replay = Replay.NO_LOG
    run.save(update_fields=["ended_at", "end_reason", "fault", "revision", "replay"])


def level_result(run: Run, count: LevelCount) -> LevelResult:
    return LevelResult(
        run=run,
        level=count.level,
        actions=count.actions,
        completed=count.completed,
        resets=count.resets,
    )


def report_problem(run: Run, text: str) -> None:
    if run.consent and run.consent.ended_at:
        raise Refused(Refusal.NO_CONSENT)
    if run.reports.count() >= MAX_REPORTS_PER_RUN:
        raise Refused(Refusal.TOO_FAST, "We already have your earlier reports.")
    level = run.levels_completed + (run.end_reason != EndReason.WON)
    ProblemReport.objects.create(run=run, number=run.action_count, level=level, text=text)
