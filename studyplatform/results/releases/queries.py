from django.db.models import QuerySet

from studyplatform.results.attempts import Attempt
from studyplatform.results.models import Release, ReleasedRun
from studyplatform.results.releases.contents import Contents
from studyplatform.results.releases.freezing import Snapshot
from studyplatform.review.selection import Exclusion
from studyplatform.scoring.counts import LevelCount
from studyplatform.studies.models import Participant, Study


def releases_of(study: Study, *, simulated: bool) -> QuerySet[Release]:
    """Newest first, and without their documents, which can run to megabytes."""
    releases = study.releases.filter(simulated=simulated).select_related("made_by")
    return releases.defer("document").order_by("-pk")


def releases_holding(participant: Participant) -> QuerySet[Release]:
    """Those that list any of their runs, counted or left out. Oldest first."""
    theirs = ReleasedRun.objects.filter(run__participant=participant).values("release")
    return Release.objects.filter(pk__in=theirs).defer("document").order_by("pk")


def listed_runs(release: Release) -> QuerySet[ReleasedRun]:
    """What a page or a file may name. Those who withdrew are only in its figures."""
    return release.runs.filter(run__participant__withdrawn_at=None)


def contents_of(release: Release) -> Contents:
    return Contents.model_validate_json(release.document)


def released_attempts(release: Release) -> list[Attempt]:
    """Its runs as they were frozen, each with its participant. Erased ones are missing."""
    rows = release.runs.order_by("run_id").values_list(
        *("run__token", "run__game_identifier", "run__seed", "run__participant"),
        *("levels", "exclusion", "faulted"),
    )
    return [
        Attempt(
            run=token,
            game=game,
            seed=seed,
            levels=[LevelCount(*row) for row in levels],
            exclusion=Exclusion(exclusion) if exclusion else None,
            faulted=faulted,
            participant_id=participant_id,
        )
        for token, game, seed, participant_id, levels, exclusion, faulted in rows
    ]


def snapshot_of(release: Release) -> Snapshot:
    return Snapshot(contents_of(release), released_attempts(release))


def unlisted_runs(study: Study) -> set[str]:
    """The ids that `listed_runs` keeps back, in any of its releases."""
    theirs = study.runs.filter(participant__withdrawn_at__isnull=False)
    return set(theirs.values_list("token", flat=True))
