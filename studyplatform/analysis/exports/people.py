"""The tables about participants. They hold pseudonyms, and nothing else that names anyone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from django.db.models import Prefetch, QuerySet

from studyplatform.analysis.exports.columns import Column
from studyplatform.analysis.exports.table import Table, paged
from studyplatform.play.models import Run
from studyplatform.studies.models import Answer, Consent, Participant, Person, Study
from studyplatform.studies.question_wording import question_behind, wording_of
from studyplatform.studies.spec.cohort import CohortKind
from studyplatform.studies.spec.questions import Check


def _one_of(codes: Iterable[str]) -> str:
    *others, last = (f"`{code}`" for code in codes)
    return f"{', '.join(others)} or {last}"


IDENTITY_BASES = _one_of(Person.Basis)
_OUTCOMES = _one_of(each for each in Participant.Outcome if each != Participant.Outcome.WITHDRAWN)


@dataclass(frozen=True)
class _Reply:
    answer: Answer
    run: Run | None  # the game that it is about


def _in_the_research(study: Study, simulated: bool) -> QuerySet[Participant]:
    everyone = study.participants.filter(simulated=simulated)
    return everyone.exclude(outcome=Participant.Outcome.WITHDRAWN)


def _participants(study: Study, simulated: bool) -> Iterator[Participant]:
    consents = Consent.objects.select_related("version").defer("version__text").order_by("pk")
    return paged(
        _in_the_research(study, simulated)
        .select_related("cohort", "person")
        .prefetch_related("protocol", Prefetch("consents", consents))
    )


def _replies(study: Study, simulated: bool) -> Iterator[_Reply]:
    answers = Answer.objects.prefetch_related("protocol").order_by("pk")
    runs = Run.objects.only("participant", "position", "token", "game_identifier")
    with_both = _in_the_research(study, simulated).prefetch_related(
        Prefetch("answers", answers), Prefetch("runs", runs)
    )
    for participant in paged(with_both):
        games = {run.position: run for run in participant.runs.all()}
        for answer in participant.answers.all():
            is_about_game = answer.stage == Answer.Stage.AFTER_GAME
            yield _Reply(answer, games.get(answer.turn) if is_about_game else None)


def _last_consent(participant: Participant) -> Consent:
    return list(participant.consents.all())[-1]


def _is_accepted(reply: _Reply) -> bool | None:
    question = question_behind(reply.answer)
    return reply.answer.value in question.accepted if isinstance(question, Check) else None


PARTICIPANTS = Table[Participant](
    "A row per participant: their cohort, consent and outcome.",
    [
        Column("participant", "Their pseudonym in this study.", lambda row: row.pseudonym),
        Column("cohort", "The cohort through which they joined.", lambda row: row.cohort.name),
        Column("cohort_kind", f"{_one_of(CohortKind)}.", lambda row: row.cohort.kind),
        Column("identity_basis", f"{IDENTITY_BASES}.", lambda row: row.person.basis),
        Column(
            "protocol_version", "The protocol that they are on.", lambda row: row.protocol.version
        ),
        Column(
            "consent_version",
            "The consent text that they last agreed to.",
            lambda row: _last_consent(row).version.version,
        ),
        Column("consented_at", "When they agreed to it.", lambda row: _last_consent(row).given_at),
        Column("joined_at", "When they first consented.", lambda row: row.joined_at),
        Column("blind", "False if they had seen a debrief or the arcade.", lambda row: row.blind),
        Column("outcome", f"{_OUTCOMES}. Empty until then.", lambda row: row.outcome),
        Column("finished_at", "When they reached that outcome.", lambda row: row.finished_at),
        Column(
            "allows_release",
            "Whether they allow public release. Empty means no.",
            lambda row: row.allows_release,
        ),
    ],
    _participants,
)

ANSWERS = Table[_Reply](
    "A row per answer to a question or a check.",
    [
        Column("participant", "Their pseudonym.", lambda row: row.answer.participant.pseudonym),
        Column("stage", f"{_one_of(Answer.Stage)}.", lambda row: row.answer.stage),
        Column(
            "turn",
            "The game's position, or the try at the comprehension check; else 1.",
            lambda row: row.answer.turn,
        ),
        Column("run", "The run that it is about.", lambda row: row.run.token if row.run else None),
        Column(
            "game", "That run's game id.", lambda row: row.run.game_identifier if row.run else None
        ),
        Column("key", "The question's key in the protocol.", lambda row: row.answer.key),
        Column("question", "Its wording, as it was put.", lambda row: wording_of(row.answer)),
        Column(
            "answer", "The option, number or text. Empty if skipped.", lambda row: row.answer.value
        ),
        Column("accepted", "For a check, whether the answer passes.", _is_accepted),
        Column("answered_at", "When it was stored.", lambda row: row.answer.answered_at),
        Column(
            "protocol_version",
            "The protocol that asked it.",
            lambda row: row.answer.protocol.version,
        ),
    ],
    _replies,
)
