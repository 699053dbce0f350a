from django.urls import include, path

from studyplatform.console import (
    audit_log,
    exports,
    imports,
    keys,
    lab,
    payments,
    releases,
    runs,
    team,
)
from studyplatform.console.accounts import urls as accounts
from studyplatform.console.cohorts import urls as cohorts
from studyplatform.console.games import urls as games
from studyplatform.console.monitor import urls as monitor
from studyplatform.console.results import urls as results
from studyplatform.console.scores import urls as scores
from studyplatform.console.studies import urls as studies
from studyplatform.datasets.kind_data import all_kind_data

_TABS = (
    *(studies, cohorts, lab, monitor, payments, team, audit_log),
    *(results, releases, exports, imports, runs),
)

app_name = "console"
urlpatterns = [
    *accounts.urlpatterns,
    *audit_log.urlpatterns,
    *studies.urlpatterns,
    *imports.urlpatterns,
    path("studies/<slug:slug>/", include([url for tab in _TABS for url in tab.in_a_study])),
    path("scores/", include(scores)),
    path("games/", include(games)),
    path("keys/", include(keys)),
    *(path("", include(data.urls)) for data in all_kind_data() if data.urls),
]
