"""Takes back a whole import, such as one of the wrong files or with the wrong seed."""

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Exists, OuterRef

from studyplatform.accounts.models import Staff
from studyplatform.accounts.services import audit
from studyplatform.datasets.erasure import discard_baselines
from studyplatform.datasets.exports.stored import recall_exports
from studyplatform.datasets.models import Upload
from studyplatform.play.services.imports import discard_imported_runs
from studyplatform.results.models import ReleasedRun
from studyplatform.review.services import checked_reason
from studyplatform.studies.models import Study
from studyplatform.studies.services.design import locked

_RECALLED = "An import was undone after it was made. Export again."


@transaction.atomic
def undo_import(study: Study, upload: Upload, reason: str, *, actor: Staff | None) -> int:
    """Returns how many runs were deleted. The upload stays on record, with the reason."""
    reason = checked_reason(reason)
    locked(study)  # as a release does, which therefore is seen here or does not hold the runs
    runs = upload.runs.all()
    holding = ReleasedRun.objects.filter(run__in=runs).values("release")
    if release := study.releases.filter(pk__in=holding).defer("document").first():
        raise ValidationError(
            f"The release “{release}” holds these runs, and never changes. Exclude them instead."
        )
    standing = study.uploads.filter(pk=upload.pk, status=Upload.Status.IMPORTED)
    if not standing.update(status=Upload.Status.UNDONE, undone_because=reason):
        raise ValidationError("There is no import here to undo.")
    populations, count = set(runs.values_list("simulated", flat=True)), runs.count()
    discard_imported_runs(runs)
    upload.stated_games.all().delete()
    upload.task_sets.all().delete()
    left = study.runs.filter(game_identifier=OuterRef("game_identifier"), seed=OuterRef("seed"))
    study.imported_games.filter(upload=None).exclude(Exists(left)).delete()
    for simulated in sorted(populations):
        discard_baselines(study, simulated=simulated)
        recall_exports(study, simulated=simulated, note=_RECALLED)
    audit(actor, "undo_import", f"study:{study}", count=count)
    return count
