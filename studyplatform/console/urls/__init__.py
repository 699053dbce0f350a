from django.urls import include, path

from studyplatform.console.urls import (
    accounts,
    catalog,
    cohorts,
    data,
    design,
    exports,
    imports,
    keys,
    lab,
    monitor,
    payment,
    releases,
    replays,
    results,
    scores,
    task_sets,
    team,
)

_in_a_study = [
    route
    for part in (
        design,
        cohorts,
        lab,
        monitor,
        payment,
        team,
        replays,
        results,
        releases,
        exports,
        imports,
        data,
    )
    for route in part.in_a_study
]

app_name = "console"
urlpatterns = [
    *accounts.urlpatterns,
    *design.urlpatterns,
    *imports.urlpatterns,
    path("studies/<slug:slug>/", include(_in_a_study)),
    path("scores/", include(scores)),
    path("games/", include(catalog)),
    path("task-sets/", include(task_sets)),
    path("keys/", include(keys)),
]
