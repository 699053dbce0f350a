from studyplatform.studies.models import Answer
from studyplatform.studies.spec.questions import Check, Question


def question_behind(answer: Answer) -> Check | Question | None:
    """As it was put, in the protocol version under which it was answered."""
    spec = answer.protocol.spec
    asked: list[Check | Question] = [*spec.eligibility, *spec.comprehension, *spec.questions]
    return next((question for question in asked if question.key == answer.key), None)


def wording_of(answer: Answer) -> str:
    question = question_behind(answer)
    return question.text if question else answer.key
