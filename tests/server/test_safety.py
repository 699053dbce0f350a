import runpy

import pytest
from django.core import checks
from django.core.management import CommandError, call_command

from studyplatform import settings as shipped
from studyplatform.server.serving import unsafe_settings


@pytest.fixture
def https(settings, monkeypatch):
    monkeypatch.setenv("STUDYPLATFORM_URL", "https://study.example.org")
    for name, value in runpy.run_path(shipped.__file__).items():
        if name.startswith(("SECURE_", "CSRF_", "SESSION_", "ALLOWED_HOSTS", "PUBLIC_URL")):
            setattr(settings, name, value)


def test_an_https_address_is_all_that_deployment_needs(https):
    assert checks.run_checks(tags=[checks.Tags.security], include_deployment_checks=True) == []
    assert list(unsafe_settings(is_loopback=False)) == []


def test_pages_need_https_but_probes_do_not(https, client):
    plain = client.get("/staff/", headers={"Host": "localhost"})
    assert plain["Location"] == "https://study.example.org/staff/"
    assert client.get("/health/live", headers={"Host": "localhost"}).status_code == 200
    proxied = {"Host": "study.example.org", "X-Forwarded-Proto": "https"}
    assert "max-age" in client.get("/health/live", headers=proxied)["Strict-Transport-Security"]


def test_local_use_needs_nothing_and_may_debug(settings):
    assert list(unsafe_settings(is_loopback=False)) == []
    settings.DEBUG = True
    assert list(unsafe_settings(is_loopback=True)) == []
    assert len(list(unsafe_settings(is_loopback=False))) == 1


@pytest.mark.parametrize(
    ("name", "value", "variable"),
    [
        ("DEBUG", True, "DEBUG"),
        ("ALLOWED_HOSTS", ["*"], "HOSTS"),
        ("PUBLIC_URL", "https://example.org/study", "URL"),
        ("SECRET_KEY", "change-me", "SECRET_KEY"),
        ("IDENTITY_KEY", "a" * 64, "IDENTITY_KEY"),
        ("METRICS_TOKEN", "secret", "METRICS_TOKEN"),
    ],
)
def test_an_unsafe_setting_stops_the_start(db, https, settings, name, value, variable):
    setattr(settings, name, value)
    with pytest.raises(CommandError, match=f"unsafe:\n.*STUDYPLATFORM_{variable}"):
        call_command("serve", "--only", "worker")
