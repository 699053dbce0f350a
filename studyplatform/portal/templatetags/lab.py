from django import template

from studyplatform.lab.models import Sitting
from studyplatform.lab.queries import open_sittings
from studyplatform.studies.models import Participant
from studyplatform.studies.qr import qr_code

register = template.Library()


@register.simple_tag
def sitting_of(participant: Participant) -> Sitting | None:
    return open_sittings().filter(participant=participant).first()


@register.inclusion_tag("portal/lab/qr.html")
def qr(text: str, label: str) -> dict[str, object]:
    return {"code": qr_code(text), "label": label}
