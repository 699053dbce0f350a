from django.contrib.auth.views import LoginView, LogoutView
from django.urls import include, path

from studyplatform.console.forms import SignInForm
from studyplatform.console.views import downloads, people, results, runs, studies

_sign_in = LoginView.as_view(template_name="console/login.html", authentication_form=SignInForm)

_in_a_study = [
    path("", studies.overview, name="study"),
    path("status/", studies.set_status, name="set_status"),
    path("cohorts/", studies.add_cohort, name="add_cohort"),
    path("results/", results.results, name="results"),
    path("results/recompute/", results.recompute, name="recompute"),
    path("participants/", people.participants, name="participants"),
    path("runs/", runs.run_list, name="runs"),
    path("runs/<slug:token>/", runs.run_detail, name="run"),
    path("runs/<slug:token>/<int:number>.png", runs.board, name="run_board"),
    path("<slug:table>.csv", downloads.download, name="download"),
]

app_name = "console"
urlpatterns = [
    path("", studies.study_list, name="studies"),
    path("login/", _sign_in, name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("new-study/", studies.new_study, name="new_study"),
    path("studies/<slug:slug>/", include(_in_a_study)),
    path("games/", include("studyplatform.console.catalog_urls")),
]
