from celery import shared_task

from studyplatform.agents.services import cards, results


@shared_task
def close_idle_cards() -> None:
    cards.close_idle_cards()


@shared_task
def score_closed_cards() -> None:
    # Shorter than its schedule, so that a backlog never fills every worker.
    results.store_awaited_results(seconds=4)
