from celery import shared_task

from studyplatform.agents.services import cards


@shared_task
def close_idle_cards() -> None:
    cards.close_idle_cards()
