from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from studyplatform.accounts.audit_log import audit
from studyplatform.accounts.models import AuditEntry
from studyplatform.studies.models import Role
from tests.support import factories
from tests.support.staff import account, client_of, sign_in, url

pytestmark = pytest.mark.django_db


def rows(client, address, **query):
    response = client.get(address, query)
    assert response.status_code == 200
    return response.text.partition("<tbody>")[2]


def test_a_studys_log_is_its_own_and_reads_any_verb():
    audit(None, "from_a_deleted_study", "study:reused")
    study, other = factories.study(), factories.study()
    study.slug = "reused"
    study.save()
    admin = factories.member(study, Role.ADMIN)
    audit(
        admin, "polish_the_seats", "study:reused", seat_count=[1, {"a": None}], note="<i>", x=True
    )
    audit(admin, "elsewhere", f"study:{other}")
    audit(admin, "longer_slug", "study:reused-2")

    shown = rows(client_of(admin), url("study_log", study.slug))
    assert shown.count("<tr>") == 1
    for said in ("Polish the seats", "seat count: 1", "note: &lt;i&gt;", "x: yes", str(admin)):
        assert said in shown


def test_the_installations_log_is_filtered_by_person_event_date_and_text(staff_client):
    staff = account(username="signer")
    sign_in(Client(), staff, "wrong")
    sign_in(Client(), "nobody")
    sign_in(Client(), staff)
    audit(staff, "download", "study:pilot", table="answers")
    AuditEntry.objects.filter(verb="download").update(at=datetime(2020, 3, 1, 23, 59, tzinfo=UTC))

    def count(**query):
        return rows(staff_client, url("audit_log"), **query).count("<tr>")

    everything = rows(staff_client, url("audit_log"))
    for said in ("Gave a wrong password", "An unknown username", "Signed in", "Study pilot"):
        assert said in everything
    assert [count(who="signer"), count(what="fail_password"), count(q="signer")] == [2, 2, 2]
    assert [count(q="answers"), count(since="2020-03-01", until="2020-03-01")] == [1, 1]
    assert count(who="signer", since="2020-03-02") == 1
    for bad in ({"since": "soon"}, {"who": "\0"}, {"what": "?"}, {"until": "0001-01-01"}):
        assert count(**bad) == 0
    assert "Enter a valid date" in staff_client.get(url("audit_log"), {"since": "soon"}).text


def test_the_lists_make_no_query_per_row_and_the_log_is_paged(staff_client):
    study = factories.study()
    pages = [url("audit_log"), url("staff"), url("study_log", study.slug), url("team", study.slug)]

    def grow(count):
        for _ in range(count):
            audit(factories.member(study, Role.PROCTOR), "download", f"study:{study}")
        with CaptureQueriesContext(connection) as queries:
            for page in pages:
                rows(staff_client, page)
        return len(queries)

    assert grow(1) == grow(60)
    assert rows(staff_client, pages[2], what="download", page=2).count("<tr>") == 11
