import re
from types import SimpleNamespace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from studyplatform.accounts.models import AuditEntry
from studyplatform.analysis.exports.tables import TABLES
from studyplatform.analysis.figures import compute_figures
from studyplatform.analysis.imports.spreadsheet import BadFile
from studyplatform.fieldwork import quotas
from studyplatform.fieldwork.erasure import erase
from studyplatform.fieldwork.payment.accounts import accounts_in
from studyplatform.fieldwork.payment.prolific_export import read_export
from studyplatform.fieldwork.payment.reconciliation import plan_reconciliation, reconcile
from studyplatform.studies.models import Submission
from studyplatform.studies.services import people
from studyplatform.studies.services.cohorts import add_cohort
from studyplatform.studies.spec.cohort import CohortSpec
from tests.support.paying import (
    HEADER,
    PROLIFIC,
    arrive,
    export,
    finisher,
    line,
    paying_study,
    prolific_id,
    start_again,
)
from tests.support.traces import tables_holding


def outcome_after(participant, *lines):
    reconcile(participant.cohort, export(*lines), actor=None)
    participant.refresh_from_db()
    return participant.outcome


def test_a_returned_submission_imported_twice_withdraws_once(staff_client):
    study = paying_study(cohort=PROLIFIC | {"quota": 1})
    returned = finisher(study)
    cohort, run = returned.cohort, returned.runs.get()
    address = reverse("console:reconcile", args=[study.slug])
    file = SimpleUploadedFile("export.csv", (HEADER + line(returned, "RETURNED")).encode())
    preview = staff_client.post(address, {"cohort": cohort.pk, "export": file}).text
    assert "1 will be withdrawn" in preview
    assert not quotas.has_room(cohort)

    form = {"cohort": cohort.pk, "entries": re.search('name="entries" value="(.*?)"', preview)[1]}
    assert "Newly returned: 1" in staff_client.post(f"{address}apply/", form, follow=True).text
    assert quotas.has_room(cohort)
    arrive(study)
    assert "applied already" in staff_client.post(f"{address}apply/", form, follow=True).text
    assert not quotas.has_room(cohort)

    returned.refresh_from_db()
    assert returned.outcome == "withdrawn"
    assert returned.consents.get().ended_at
    assert AuditEntry.objects.filter(verb="withdraw").count() == 1
    assert {level.n_reached for level in compute_figures(study, simulated=False).baselines} == {0}
    everything = "".join("".join(table.csv(study)) for table in TABLES.values())
    assert run.token not in everything
    assert returned.pseudonym not in everything
    assert [account.due.total for account in accounts_in(study)] == [0]
    assert tables_holding("Undisclosable") == set()


def test_each_mismatch_is_named(db):
    study = paying_study()
    fine, missing, wrong, none, late, odd = (finisher(study, []) for _ in range(6))
    playing, ineligible = arrive(study), arrive(study)
    people.finish(ineligible, "screened_out")
    second = add_cohort(study, CohortSpec(name="Second", kind="prolific"), actor=None)
    elsewhere = arrive(study, second)
    stranger = SimpleNamespace(pid=prolific_id(), submission=prolific_id())
    entries = export(
        line(fine, "APPROVED", "cdone1"),
        line(wrong, "AWAITING REVIEW", "OTHER"),
        line(none, "AWAITING REVIEW", "NOCODE"),
        line(late, "TIMED-OUT", ""),
        line(odd, "ON HOLD"),
        line(playing, "APPROVED"),
        line(ineligible, "APPROVED", "COUT1"),
        line(elsewhere, "RETURNED"),
        line(stranger, "APPROVED"),
    )
    plan = plan_reconciliation(fine.cohort, entries)
    assert {each.kind: each.entry.participant_id for each in plan.mismatches} == {
        "missing": missing.pid,
        "wrong_code": wrong.pid,
        "no_code": none.pid,
        "not_accepted": late.pid,
        "odd_status": odd.pid,
        "unfinished": playing.pid,
        "other_cohort": elsewhere.pid,
        "not_known": stranger.pid,
    }
    assert (plan.agreeing, plan.returned) == (2, [])
    assert not Submission.objects.exclude(status="").exists()


def test_an_old_return_does_not_withdraw_someone_who_came_back(db):
    back = arrive(paying_study())
    later = start_again(back)
    old = line(back, "RETURNED")
    assert outcome_after(back, old) == ""  # an export from before they came back
    assert outcome_after(back, line(back, "ACTIVE", submission=later), old) == ""
    assert outcome_after(back, old, line(back, "RETURNED", submission=later)) == "withdrawn"


def test_an_older_export_undoes_nothing_but_an_approval_brings_the_bonus_back(db):
    study = paying_study()
    returned = finisher(study)
    for status, due in [("RETURNED", "0.00"), ("AWAITING REVIEW", "0.00"), ("APPROVED", "1.40")]:
        assert outcome_after(returned, line(returned, status)) == "withdrawn"
        assert str(accounts_in(study)[0].due.total) == due


def test_a_return_after_erasure_stops_the_bonus(db):
    study = paying_study()
    gone = finisher(study)
    erase(gone, actor=None)
    assert reconcile(gone.cohort, export(line(gone, "RETURNED")), actor=None).mismatches == []
    assert [account.due.total for account in accounts_in(study)] == [0]


def test_the_export_is_read_as_spreadsheets_save_it():
    text = (
        "Status;Time taken;PARTICIPANT ID;Submission id\r\n"
        "awaiting_review;612,0;AB;1\r\nTIMED_OUT;;cd;2\r\n"
        "Timed out;DATA_EXPIRED;ef;3\r\nSCREENED-OUT;61.25;gh;4\r\n"
    )
    assert [entry[1:5] for entry in read_export("e.csv", text.encode("utf-16"))] == [
        ("ab", "AWAITING REVIEW", None, 612),
        ("cd", "TIMED-OUT", None, None),
        ("ef", "TIMED-OUT", None, None),
        ("gh", "SCREENED OUT", None, 61),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Participant id,Status\na,APPROVED", "lacks submission_id"),
        (HEADER, "lists no submissions"),
        (HEADER + "s,p,APPROVED,,1.234", "row 2: time_taken"),
        (HEADER + "s,p,APPROVED\ns,p,RETURNED", "row 3: .* another status"),
    ],
)
def test_an_export_that_could_be_misread_is_refused(text, cause):
    with pytest.raises(BadFile, match=cause):
        read_export("e.csv", text.encode())
