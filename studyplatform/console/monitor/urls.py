from django.urls import path

from studyplatform.console.monitor import participants, review, views

in_a_study = [
    path("monitor/", views.monitor, name="monitor"),
    path("monitor/flags/", review.flag_list, name="flags"),
    path("monitor/flags/<int:flag_id>/", review.judge_flag, name="judge_flag"),
    path("monitor/reports/", review.report_list, name="reports"),
    path("monitor/reports/<int:report_id>/", review.judge_report, name="judge_report"),
    path("participants/", participants.participants, name="participants"),
    path("participants/act/", participants.act, name="act_on_participants"),
    path("participants/find/", participants.find, name="find_participant"),
    path("participants/<slug:pseudonym>/", participants.participant, name="participant"),
    path("participants/<slug:pseudonym>/reveal/", participants.reveal, name="reveal_participant"),
    path("participants/<slug:pseudonym>/erase/", participants.erase, name="erase"),
    path("runs/<slug:token>/exclusion/", review.judge_run, name="judge_run"),
]
