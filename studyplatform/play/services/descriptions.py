"""A participant's last word on a task's rule. Their first is stored with its action, in `log`."""

from django.db import transaction

from studyplatform.play.models import RuleDescription, Run
from studyplatform.play.refusals import Refusal, Refused


@transaction.atomic
def describe_at_end(run_id: int, text: str) -> None:
    """The first that is sent stands. An empty one records that they were asked."""
    consented = Run.objects.filter(pk=run_id, consent__ended_at=None)
    run = consented.select_for_update(of=["self"], no_key=True).first()
    if run is None:
        raise Refused(Refusal.NO_CONSENT)
    if not (run.asks_rule and run.ended_at):
        raise Refused(Refusal.UNAVAILABLE)
    run.descriptions.get_or_create(moment=RuleDescription.Moment.FINAL, defaults={"text": text})
