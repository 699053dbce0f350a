import pytest
from django.core.exceptions import ValidationError

from studyplatform.accounts.models import AuditEntry
from studyplatform.studies.exits import Exit, cohort_link, exit_of, exit_through
from studyplatform.studies.identity import identify, identify_by_roster
from studyplatform.studies.models import Cohort, Erasure, Identifier
from studyplatform.studies.services import cohorts, invitations, people
from studyplatform.studies.spec.cohort import CohortSpec
from studyplatform.studies.spec.mistakes import Mistakes, checked
from tests.support import factories, recruiting
from tests.support.recruiting import CREDIT

OTHER = {"kind": "recruiter", "id_parameter": "pid"}


def change(cohort, **settings):
    spec = CohortSpec.model_validate(cohorts.spec_of(cohort).model_dump() | settings)
    cohorts.change_cohort(cohort, spec, actor=None)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": "a\0"}, "name: It holds a null"),
        ({"name": "n" * 101}, "name: .*100"),
        ({"kind": "recruiter"}, "id_parameter: An id parameter is a name"),
        ({"kind": "prolific", "id_parameter": "x"}, "id_parameter: Only another recruiter"),
        ({"seats": 3}, "seats: Only a lab room"),
        ({"kind": "lab", "invitations": 3}, "invitations: Only a cohort of invitations"),
        ({"kind": "lab", "exits": {"completed": "https://a.example"}}, "completed: A lab room"),
        ({"exits": {"completed": "https://a.example/{id}"}}, "completed: An open link has no id"),
        (OTHER | {"exits": {"no_consent": "javascript:alert(1)"}}, "no_consent: Give a whole"),
        (OTHER | {"exits": {"completed": "a.example/done"}}, "completed: Give a whole"),
        (OTHER | {"exits": {"completed": "https://a.example/{pid}"}}, "only placeholder"),
        ({"kind": "prolific", "exits": {"completed": "https://a.example"}}, "Prolific's"),
        ({"kind": "prolific", "exits": {"completed": "C1", "screened_out": "C1"}}, "of its own"),
        ({"kind": "sona", "exits": {"completed": CREDIT.partition("&")[0]}}, "credit_token"),
        ({"opens_at": "2030-01-02T00:00Z", "closes_at": "2030-01-01T00:00Z"}, "closes_at: A co"),
        ({"opens_at": "0001-01-01T00:00+05:00"}, "opens_at: The year"),
    ],
)
def test_a_setting_that_does_not_fit_names_its_key_and_the_cause(settings, message):
    with pytest.raises(Mistakes, match=message):
        checked(CohortSpec, {"name": "Main"} | settings)


def test_the_link_to_paste_holds_the_recruiters_placeholders(db):
    study = factories.study()
    queries = [
        cohort_link(recruiting.another_cohort(study, **settings), "").partition("?")[2]
        for settings in ({"kind": "prolific"}, {"kind": "sona"}, OTHER, {})
    ]
    assert queries == [
        "PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}",
        "survey_code=%SURVEY_CODE%",
        "pid=",
        "",
    ]


def test_prolific_has_a_code_for_each_ending_and_else_asks_for_a_return(db):
    address = "https://app.prolific.com/submissions/complete?cc="
    codes = {"completed": f"{address}DONE1", "failed_check": " FAIL1 "}
    cohort = recruiting.cohort(kind="prolific", exits=codes)
    assert exit_through(cohort, "completed") == Exit("Prolific", f"{address}DONE1", "DONE1")
    assert exit_through(cohort, "failed_check").code == "FAIL1"
    left = factories.participant(cohort.study, recruiter_id="abc")
    people.finish(left, "screened_out")
    assert exit_of(left) == Exit("Prolific", must_return=True)


@pytest.mark.parametrize("end", ["", "&survey_code=XXXX", "&survey_code=${e://Field/id}"])
def test_sona_grants_credit_at_the_pasted_address_with_the_persons_code(db, end):
    cohort = recruiting.cohort(kind="sona", exits={"completed": CREDIT + end})
    assert exit_through(cohort, "completed", "4711").url == f"{CREDIT}&survey_code=4711"
    assert exit_through(cohort, "stopped", "4711").url == ""


def test_an_exit_takes_the_id_and_gives_way_to_our_own_code_once_that_is_purged(db):
    cohort = recruiting.cohort(**OTHER, exits={"completed": "https://a.example/?who={id}&x=1#end"})
    recruiting.agree(recruiting.link(cohort, "?pid=A%2Bb@c"))
    participant = cohort.participants.get()
    people.finish(participant, "completed")
    assert exit_of(participant).url == "https://a.example/?who=A%2Bb%40c&x=1#end"
    Identifier.objects.all().delete()
    assert exit_of(participant) == Exit(code=participant.completion_code)


def test_a_prolific_id_is_one_person_in_every_study_and_a_sona_code_is_not(db):
    def person(**settings):
        return identify(recruiting.cohort(**settings), "", "4711")

    assert person(kind="prolific") == person(kind="prolific")
    assert person(kind="sona") != person(kind="sona")
    here = recruiting.cohort(kind="sona", exits={"completed": CREDIT})
    elsewhere = {"completed": CREDIT.replace("uni.", "college.")}
    other_school = recruiting.another_cohort(here.study, kind="sona", exits=elsewhere)
    assert identify(here, "", "4711") != identify(other_school, "", "4711")


def test_a_roster_id_is_one_person_however_a_spreadsheet_spells_it():
    assert len({identify_by_roster(each) for each in ("001234", " 1234", "1,234", "1 234")}) == 1
    assert identify_by_roster("Ab 1") == identify_by_roster("aB  1") != identify_by_roster("ab2")


def test_what_defines_identity_is_fixed_once_someone_has_joined(db):
    cohort = recruiting.cohort(**OTHER)
    change(cohort, id_parameter="worker")
    factories.participant(cohort.study, recruiter_id="abc")
    for setting in ({"id_parameter": "pid"}, {"kind": "open", "id_parameter": ""}):
        with pytest.raises(ValidationError, match="cannot change"):
            change(cohort, **setting)
    with pytest.raises(ValidationError, match="has been used"):
        cohorts.remove_cohort(cohort, actor=None)

    sona = recruiting.cohort(kind="sona")
    before = factories.participant(sona.study, recruiter_id="4711")
    change(sona, exits={"completed": CREDIT})
    assert factories.participant(sona.study, recruiter_id="4711") == before


def test_a_change_is_audited_and_keeps_the_counts_of_visitors(db):
    cohort = recruiting.cohort()
    cohorts.tally(cohort, "arrived")
    change(cohort, quota=5)
    assert Cohort.objects.values_list("quota", "arrived").get() == (5, 1)
    assert AuditEntry.objects.get(verb="change_cohort").detail["changed"] == ["quota"]
    with pytest.raises(ValidationError, match="already has a cohort named 'Main'"):
        recruiting.another_cohort(cohort.study, name="Main")


def test_a_room_that_grows_or_shrinks_keeps_its_other_seat_cards(db):
    room = recruiting.cohort(kind="lab", seats=3)
    cards = list(room.seats.values_list("number", "token"))
    change(room, seats=5)
    assert room.seats.count() == 5
    change(room, seats=2)
    assert list(room.seats.values_list("number", "token")) == cards[:2]


def test_loading_the_same_number_of_invitations_again_makes_none(db):
    cohort = recruiting.cohort(kind="invitations", invitations=3)
    invitations.revoke_invitations(cohort, [1], actor=None)
    change(cohort, invitations=3)
    assert cohort.invitations.count() == 3
    with pytest.raises(ValidationError, match="at most 10,000"):
        invitations.generate_invitations(cohort, 9_998, actor=None)


def test_erasure_and_retention_reach_every_roster_of_the_study(db):
    cohort = recruiting.cohort(kind="invitations")
    second = recruiting.another_cohort(cohort.study, kind="invitations")
    unrelated = recruiting.cohort(kind="invitations")
    for each in (cohort, second, unrelated):
        assert invitations.invite_roster(each, ["s1", "S1", "s2"], actor=None) == 2
    recruiting.agree(f"/invitation/{cohort.invitations.get(number=1).token}/")
    participant = cohort.participants.get()

    def named(each):
        return list(each.invitations.order_by("number").values_list("external_id", flat=True))

    invitations.forget_invitation(participant)
    assert named(cohort) == named(second) == ["", "s2"]
    Erasure.objects.create(study=cohort.study, person=participant.person)
    third = recruiting.another_cohort(cohort.study, kind="invitations")
    assert invitations.invite_roster(third, ["s1"], actor=None) == 0

    assert invitations.purge_roster_identifiers(cohort.study) == 2
    assert (named(cohort), named(unrelated)) == (["", ""], ["s1", "s2"])
