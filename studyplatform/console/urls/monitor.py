from django.urls import path

from studyplatform.console.views import bulk, monitor, people, review

in_a_study = [
    path("monitor/", monitor.monitor, name="monitor"),
    path("monitor/flags/", review.flag_list, name="flags"),
    path("monitor/flags/<int:flag_id>/", review.judge_flag, name="judge_flag"),
    path("monitor/reports/", review.report_list, name="reports"),
    path("monitor/reports/<int:report_id>/", review.judge_report, name="judge_report"),
    path("participants/", people.participants, name="participants"),
    path("participants/act/", bulk.act, name="act_on_participants"),
    path("participants/find/", people.find, name="find_participant"),
    path("participants/<slug:pseudonym>/", people.participant, name="participant"),
    path("participants/<slug:pseudonym>/reveal/", people.reveal, name="reveal_participant"),
]
