from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.views.decorators.http import require_safe

from studyplatform.analysis.releases.changes import erased_from, level_changes, run_changes
from studyplatform.analysis.releases.freezing import freeze
from studyplatform.analysis.releases.queries import releases_of, snapshot_of, unlisted_runs
from studyplatform.console.access import Scope, StaffRequest, for_researchers
from studyplatform.console.listing import PAGE_SIZE
from studyplatform.console.release_charts import moves_of
from studyplatform.console.views.releases import find_release
from studyplatform.scoring.baselines import Rule


@require_safe
@for_researchers
def compare(request: StaffRequest, scope: Scope, release_id: int) -> HttpResponse:
    """With the release that `?with=` names, or else the current figures. The older comes first."""
    scope, release = find_release(scope, release_id)
    others = releases_of(scope.study, simulated=scope.simulated).exclude(pk=release.pk)
    choices = {str(each.pk): each for each in others}
    wanted = request.GET.get("with", "")
    other = choices.get(wanted)
    if wanted and other is None:
        raise Http404
    earlier, later = (other, release) if other and other.pk < release.pk else (release, other)
    before = snapshot_of(earlier)
    if later:
        after = snapshot_of(later)
    else:
        after = freeze(scope.study, Rule(release.rule), simulated=scope.simulated)
    changes, unlisted = run_changes(before, after), unlisted_runs(scope.study)
    runs = [change for change in changes if change.attempt.run not in unlisted]
    names = (earlier.name, later.name if later else "Now")
    context = {
        "release": release,
        "choices": choices.values(),
        "other": other,
        "earlier": earlier,
        "later": later,
        "names": names,
        "before": before.contents,
        "after": after.contents,
        "moves": moves_of(level_changes(before.contents.levels, after.contents.levels)),
        "came": sum(change.came for change in changes),
        "went": sum(not change.came for change in changes),
        "withdrawn": len(changes) - len(runs),
        "erased": [
            (name, count)
            for name, side in zip(names, (before, after), strict=True)
            if (count := erased_from(side))
        ],
        "page": Paginator(runs, PAGE_SIZE).get_page(request.GET.get("page")),
    }
    return scope.render(request, "releases/compare", context)
