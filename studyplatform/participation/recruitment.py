"""How each of a study's cohorts stands, for those who recruit."""

from dataclasses import dataclass

from django.db.models import Count, Q

from studyplatform.participation.admission import why_shut
from studyplatform.studies.models import Cohort, Invitation, Participant, Seat, Study


@dataclass(frozen=True)
class Intake:
    cohort: Cohort
    completed: int
    under_way: int
    left: int  # joined, and gave their seat up
    invitations: int  # that have not been revoked
    unused_invitations: int
    lab_seats: int

    @property
    def taken(self) -> int:
        return self.completed + self.under_way

    @property
    def free(self) -> int | None:
        return None if self.cohort.quota is None else max(0, self.cohort.quota - self.taken)

    @property
    def default_codes(self) -> list[str]:
        """Those in use that staff did not enter, and so may not have given to the recruiter."""
        defaults = self.cohort.recruiter.default_exits
        return [code for ending, code in defaults.items() if not self.cohort.exits.get(ending)]

    @property
    def state(self) -> str:
        """The name of the notice that a newcomer gets, or else "open"."""
        return why_shut(self.cohort) or ("full" if self.free == 0 else "open")


def intakes_of(study: Study) -> list[Intake]:
    people = study.participants.values_list("cohort").annotate(
        completed=Count("pk", filter=Q(outcome=Participant.Outcome.COMPLETED, withdrawn_at=None)),
        under_way=Count("pk", filter=Q(outcome="")),
        joined=Count("pk"),
    )
    by_cohort = {pk: (done, going, joined - done - going) for pk, done, going, joined in people}
    standing = Invitation.objects.filter(cohort__study=study, revoked_at=None)
    invited = standing.values_list("cohort").annotate(
        made=Count("pk"), unused=Count("pk", filter=Q(used_at=None))
    )
    invitations = {pk: (made, unused) for pk, made, unused in invited}
    seats = Seat.objects.filter(room__study=study).order_by().values_list("room")
    seat_counts = dict(seats.annotate(Count("pk")))
    return [
        Intake(
            cohort,
            *by_cohort.get(cohort.pk, (0, 0, 0)),
            *invitations.get(cohort.pk, (0, 0)),
            seat_counts.get(cohort.pk, 0),
        )
        for cohort in study.cohorts.filter(simulated=False).order_by("pk")
    ]
