"""What must hold when two web processes act at the same moment."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.exceptions import ValidationError
from django.db import connection

from studyplatform.accounts import second_factor, sign_in, staffing
from studyplatform.accounts.models import Staff
from studyplatform.studies.models import Role, TeamInvitation
from studyplatform.studies.services import team
from tests.support import factories
from tests.support.staff import account, app_code, verbs

pytestmark = pytest.mark.usefixtures("committed")


def successes(act, cases):
    start = threading.Barrier(len(cases))

    def attempt(case):
        start.wait()
        try:
            return act(case) is not False
        except ValidationError:
            return False
        finally:
            connection.close()

    with ThreadPoolExecutor(len(cases)) as pool:
        return sum(pool.map(attempt, cases))


def test_guesses_sent_together_do_not_pass_the_limit():
    staff = account()
    callers = [sign_in.Caller(factories.unique("address")) for _ in range(12)]
    for _ in range(2):
        successes(lambda caller: sign_in.check_password(staff.username, "wrong", caller), callers)
    assert verbs(staff.subject).count("fail_password") <= sign_in.FAILURES_PER_ACCOUNT


def test_a_code_sent_twice_works_once():
    staff, secret = account(), second_factor.new_secret()
    recovery = second_factor.turn_on(staff, secret, app_code(secret))[0]
    for code in (app_code(secret, 1), recovery):
        assert successes(lambda code: second_factor.spend_code(staff, code), [code] * 4) == 1


def test_an_invitation_admits_one_of_those_who_hold_it():
    study = factories.study()
    new = team.invite(study, "x", Role.RESEARCHER, actor=factories.member(study, Role.ADMIN))
    names = [factories.unique("racer") for _ in range(4)]

    def accept(name):
        team.accept(TeamInvitation.objects.get(link=new.link), Staff(username=name))

    assert successes(accept, names) == 1
    assert Staff.objects.filter(username__in=names).count() == 1


def test_two_admins_or_two_operators_cannot_remove_each_other():
    study = factories.study()
    admin, _ = (factories.member(study, Role.ADMIN) for _ in range(2))
    memberships = list(study.memberships.all())
    assert successes(lambda each: team.remove_member(each, actor=admin), memberships) == 1

    one, other = account(), account()
    pairs = [(one, other), (other, one)]
    assert successes(lambda two: staffing.set_active(two[0], False, actor=two[1]), pairs) == 1
