"""Adds, edits, moves and removes a protocol's questions and checks."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from studyplatform.console.access import Scope, StaffRequest, for_admins
from studyplatform.console.editor.outline import entry_of
from studyplatform.console.editor.steps import Step, find_step, render_editor
from studyplatform.console.forms.questions import CheckForm, QuestionForm
from studyplatform.studies.drafts import fingerprint, working_spec
from studyplatform.studies.services import drafts
from studyplatform.studies.spec.questions import Check, Kind, Question


@for_admins
def edit(request: StaffRequest, scope: Scope, name: str, key: str = "") -> HttpResponse:
    """With no key, or with that of a question that someone has just removed, this adds one."""
    step, part = _step_with_questions(scope, name)
    study, spec = scope.study, working_spec(scope.study)
    stored = next((question for question in step.questions_in(spec) if question.key == key), None)
    if key and stored is None and request.method != "POST":
        messages.error(request, f"There is no longer a question {key}.")
        return redirect(scope.url("protocol_step", name))

    form = _form(request, part, stored)
    form.taken = {question.key for question in spec.asked if question is not stored}
    seen = request.POST.get("seen", fingerprint(stored))
    context: dict[str, Any] = {"step": step, "form": form, "stored": stored, "kinds": list(Kind)}
    try:
        if "more" not in request.POST and form.is_valid():
            question = form.question()
            if stored:
                drafts.replace_question(study, part, key, question, seen=seen, actor=request.user)
            else:
                drafts.add_question(study, part, question, actor=request.user)
            messages.success(request, f"Saved: the question {question.key}.")
            return redirect(scope.url("protocol_step", name))
    except drafts.ChangedMeanwhile:
        seen, context["theirs"] = fingerprint(stored), stored and [entry_of(stored)]
    except ValidationError as error:
        form.add_refusal(error)
    return render_editor(request, scope, spec, "question", context | {"seen": seen})


@require_POST
@for_admins
def arrange(request: StaffRequest, scope: Scope, name: str, key: str) -> HttpResponse:
    _, part = _step_with_questions(scope, name)
    study, action = scope.study, request.POST.get("action")
    try:
        if action == "remove":
            seen = request.POST.get("seen", "")
            drafts.replace_question(study, part, key, None, seen=seen, actor=request.user)
            messages.success(request, f"Removed: the question {key}.")
        elif action in ("up", "down"):
            drafts.move_question(study, part, key, earlier=action == "up", actor=request.user)
    except ValidationError as error:
        messages.error(request, error.messages[0])
    anchor = "" if action == "remove" else f"#question-{key}"
    return redirect(scope.url("protocol_step", name) + anchor)


def _step_with_questions(scope: Scope, name: str) -> tuple[Step, drafts.QuestionList]:
    step = find_step(scope, name)
    if step.questions is None:
        raise Http404
    return step, step.questions


def _form(
    request: StaffRequest, part: drafts.QuestionList, stored: Check | Question | None
) -> CheckForm | QuestionForm:
    data = request.POST if request.method == "POST" else None
    initial = stored.model_dump(exclude_none=True) if stored else {"when": request.GET.get("when")}
    if part != "questions":
        return CheckForm(data, initial)
    kind = str((data or request.GET).get("kind") or initial.get("kind", Kind.CHOICE))
    if kind not in Kind:
        raise Http404
    return QuestionForm(data, Kind(kind), initial)
