"""The protocol editor: its summary, and a page for each step."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from studyplatform.console.access import Scope, StaffRequest, for_researchers
from studyplatform.console.editor.changes import changes_between
from studyplatform.console.editor.outline import answers_to, entries_of, outline
from studyplatform.console.editor.steps import STEPS, Step, find_step, render_editor, steps_for
from studyplatform.console.forms.protocol import SettingsForm
from studyplatform.console.forms.questions import WHEN_LABELS
from studyplatform.console.views.pictures import board_picture
from studyplatform.studies.consent_form import consent_text
from studyplatform.studies.drafts import fingerprint, working_spec
from studyplatform.studies.pool import games_on_offer
from studyplatform.studies.queries import current_protocol
from studyplatform.studies.services import drafts
from studyplatform.studies.spec.protocol import ProtocolSpec
from studyplatform.studies.spec.questions import Kind


@for_researchers
def summary(request: StaffRequest, scope: Scope) -> HttpResponse:
    spec, steps = working_spec(scope.study), steps_for(scope)
    protocol = current_protocol(scope.study)
    context = {
        "outline": outline(spec, steps),
        "changes": changes_between(protocol.spec, spec, steps) if protocol else [],
    }
    return render_editor(request, scope, spec, "summary", context)


@for_researchers
def step_page(request: StaffRequest, scope: Scope, name: str) -> HttpResponse:
    step, spec = find_step(scope, name), working_spec(scope.study)
    if request.method == "POST" and not scope.is_admin:
        raise PermissionDenied
    context: dict[str, Any] = {
        "step": step,
        "next_url": _next_url(scope, step),
        "groups": _question_groups(step, spec),
        "kinds": list(Kind),
        "shown_text": _shown_text(step, spec),
    }
    if step.form:
        data = request.POST if request.method == "POST" else None
        form = step.form(data, spec, scope.study, request.user)
        seen = request.POST.get("seen", fingerprint(form.values_in(spec)))
        context |= {"form": form, "seen": seen}
        try:
            if form.is_valid():
                return _save(request, scope, step, form)
        except drafts.ChangedMeanwhile:
            spec = working_spec(scope.study)
            context["seen"] = fingerprint(step.form.values_in(spec))
            context["theirs"] = entries_of(step, spec)
        except ValidationError as error:
            form.add_refusal(error)
    page = name if name in ("games", "tasks", "pay") else "step"
    return render_editor(request, scope, spec, page, context)


@for_researchers
def game_picture(request: StaffRequest, scope: Scope, identifier: str) -> HttpResponse:
    version = get_object_or_404(games_on_offer(scope.study, request.user), identifier=identifier)
    return board_picture(bytes(version.opening_frames))


def _save(request: StaffRequest, scope: Scope, step: Step, form: SettingsForm) -> HttpResponse:
    seen = request.POST.get("seen", "")
    drafts.change_settings(scope.study, form.part, form.cleaned_data, seen=seen, actor=request.user)
    messages.success(request, f"Saved: {step.title.lower()}.")
    if "continue" in request.POST:
        return redirect(_next_url(scope, step))
    return redirect(scope.url("protocol_step", step.name))


def _next_url(scope: Scope, step: Step) -> str:
    later = [s for s in STEPS[STEPS.index(step) + 1 :] if s in steps_for(scope)]
    if later:
        return scope.url("protocol_step", later[0].name)
    return scope.url("checklist" if scope.is_admin else "protocol")


def _question_groups(step: Step, spec: ProtocolSpec) -> list[dict[str, Any]]:
    if step.questions is None:
        return []
    rows = [(q, answers_to(q), fingerprint(q)) for q in step.questions_in(spec)]
    if step.questions != "questions":
        return [{"title": "Questions", "rows": rows}]
    return [
        {"title": title, "when": when, "rows": [r for r in rows if dict(r[0])["when"] == when]}
        for when, title in WHEN_LABELS.items()
    ]


def _shown_text(step: Step, spec: ProtocolSpec) -> str:
    """What participants read at this step."""
    if step.name == "consent":
        return consent_text(spec)
    if step.name in ("instructions", "comprehension"):
        return spec.texts.instructions
    return spec.texts.debrief if step.name == "debrief" else ""
