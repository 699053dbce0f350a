"""What stands between a protocol and real participants."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.conf import settings
from django.utils.text import get_text_list

from studyplatform.catalog.models import Game, GameAudit
from studyplatform.catalog.queries import game_versions, telling_audits
from studyplatform.studies.drafts import fingerprint
from studyplatform.studies.models import Study
from studyplatform.studies.pool import pool_mistakes
from studyplatform.studies.spec.cohort import CohortKind
from studyplatform.studies.spec.protocol import ProtocolSpec
from studyplatform.studies.spec.questions import Check, Question
from studyplatform.studies.wording import find_giveaways


@dataclass(frozen=True)
class Finding:
    step: str  # of the editor, or "cohorts" or "server": where it is put right
    text: str
    blocks: bool = False  # else it is a warning, which an admin may accept

    @property
    def code(self) -> str:
        return fingerprint(self.text)


def checklist(study: Study, spec: ProtocolSpec) -> list[Finding]:
    return [*protocol_findings(spec), *_cohorts(study), *_server()]


def protocol_findings(spec: ProtocolSpec) -> list[Finding]:
    return [*_consent(spec), *_texts(spec), *_giveaways(spec), *_games(spec), *_pay(spec)]


def _consent(spec: ProtocolSpec) -> Iterator[Finding]:
    terms = spec.consent
    named = {
        "institution": terms.institution,
        "ethics reference": terms.ethics_reference,
        "contact": terms.contact,
    }
    if missing := [name for name, value in named.items() if not value]:
        yield Finding("consent", f"The consent form names no {get_text_list([*missing], 'or')}.")


def _texts(spec: ProtocolSpec) -> Iterator[Finding]:
    if not spec.consent.text:
        yield Finding("consent", "The consent text is empty.", blocks=True)
    if not spec.texts.instructions:
        yield Finding("instructions", "The instructions are empty.", blocks=True)
    if not spec.texts.debrief:
        yield Finding("debrief", "The debrief is empty.", blocks=True)


def _giveaways(spec: ProtocolSpec) -> Iterator[Finding]:
    terms = spec.consent
    consent = [terms.text, terms.institution, terms.ethics_reference, terms.contact]
    read = [
        ("consent", "the consent form", consent),
        ("instructions", "the instructions", [spec.texts.instructions]),
    ]
    for step in ("eligibility", "comprehension", "questions"):
        read += [(step, f"the question {q.key}", _words_of(q)) for q in getattr(spec, step)]
    for step, place, texts in read:
        if words := find_giveaways("\n".join(texts)):
            quoted = ", ".join(f"“{word}”" for word in words)
            yield Finding(
                step,
                f"Participants would read {quoted} in {place}. "
                "People who know what is measured play differently.",
            )


def _words_of(question: Check | Question) -> list[str]:
    labels = [question.low_label, question.high_label] if isinstance(question, Question) else []
    # A key names its field in the page's source.
    return [question.text, *question.options, *labels, question.key.replace("_", " ")]


def _games(spec: ProtocolSpec) -> Iterator[Finding]:
    for mistake in pool_mistakes(spec.games):
        yield Finding("games", mistake.cause, blocks=True)
    pool = list(game_versions().filter(identifier__in=spec.games.pool))
    if public := [v.game.name for v in pool if v.game.visibility == Game.Visibility.PUBLIC]:
        yield Finding(
            "games",
            f"Anyone can play {get_text_list([*public], 'and')} in the arcade, "
            "and earlier play is noticed only in the same browser.",
        )
    audits = telling_audits(GameAudit.objects.filter(version__in=pool))
    for version in pool:
        if (audit := audits.get(version.pk)) and audit.report and audit.report.problems:
            yield Finding("games", f"{version} failed its audit. {audit.report.problems[0]}")


def _pay(spec: ProtocolSpec) -> Iterator[Finding]:
    pay = spec.pay
    if pay.is_under_minimum:
        yield Finding(
            "pay",
            f"The base fee comes to {pay.base_hourly} {pay.currency} an hour, "
            f"under your minimum of {pay.minimum_hourly}.",
        )
    elif pay.minimum_hourly and not pay.expected_minutes:
        yield Finding("pay", "With no expected length, pay cannot be held to your hourly minimum.")


def _cohorts(study: Study) -> Iterator[Finding]:
    cohorts = study.cohorts.filter(simulated=False).order_by("pk")
    if not cohorts:
        yield Finding("cohorts", "Add a cohort: without one there is no way in.", blocks=True)
    for cohort in cohorts:
        completed = cohort.exits.get("completed", "")
        if cohort.kind == CohortKind.PROLIFIC and not completed:
            yield Finding("cohorts", f"The cohort “{cohort}” has no completion code.", blocks=True)
        elif cohort.kind == CohortKind.SONA and not completed:
            yield Finding("cohorts", f"The cohort “{cohort}” has no address that grants credit.")
        elif cohort.kind == CohortKind.INVITATIONS and not cohort.invitations.exists():
            yield Finding("cohorts", f"The cohort “{cohort}” has no invitations yet.")
        elif completed.startswith("EXAMPLE"):
            yield Finding("cohorts", f"The cohort “{cohort}” still has an example’s code.")


def _server() -> Iterator[Finding]:
    if not settings.PUBLIC_URL:
        yield Finding(
            "server",
            "No public address is set (STUDYPLATFORM_URL), "
            "so links may not work on other computers.",
        )
