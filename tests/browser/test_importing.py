import pytest
from playwright.sync_api import expect

from studyplatform.studies.models import Study
from tests.support import factories
from tests.support.imports import COUNTS, write_files
from tests.support.player import serious_findings, sign_in
from tests.support.staff import url

pytestmark = pytest.mark.browser


def test_a_new_study_is_made_from_runs_and_its_first_undo_works(server, new_page, tmp_path):
    slug = factories.unique("brought")
    files = {
        f"runs{v}.csv": COUNTS.replace("-v1", v).replace("\na,", f"\nr{v},")
        for v in ("-v1", "-v2", "")
    }
    page = sign_in(new_page(), server)
    page.set_default_timeout(60_000)  # each step waits for the job worker
    page.goto(server.url + url("study_from_runs"))
    page.get_by_label("Title").fill("Brought along")
    page.get_by_label("Slug").fill(slug)
    page.get_by_label("Files").set_input_files(write_files(tmp_path, files))
    page.get_by_role("button", name="Preview").click()

    page.get_by_label("ab12-v2").check()
    assert serious_findings(page) == []
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Import 3 runs").click()
    page.get_by_text("Undo this import").click()
    runs = Study.objects.get(slug=slug).runs
    assert runs.filter(game_identifier="ab12-v2").count() == 2

    page.get_by_label("Reason").fill("The wrong files")
    page.get_by_role("button", name="Delete its runs").click()
    expect(page.get_by_text("Runs deleted: 3.")).to_be_visible()
    assert not runs.exists()
