import pytest
from django.core.exceptions import ValidationError

from studyplatform.studies.models import Study
from studyplatform.studies.services.design import create_study
from studyplatform.studies.wording import default_text, find_giveaways, render_markdown
from tests.support import factories


def test_the_default_texts_withhold_the_purpose_say_so_and_explain_it_afterwards():
    assert find_giveaways(default_text("consent") + default_text("instructions")) == []
    assert "purpose is withheld" in default_text("consent")
    assert {"ARC", "AI", "efficiently"} <= set(find_giveaways(default_text("debrief")))


def test_ordinary_words_are_not_giveaways():
    assert find_giveaways("Research in March is fair, said the ARCHIVE.") == []


def test_a_researchers_text_cannot_carry_code_or_load_anything():
    html = render_markdown("**a** <script>x()</script> [b](javascript:x()) ![c](http://e.test/c)")
    assert "<strong>a</strong> &lt;script&gt;" in html
    assert 'href="javascript' not in html
    assert "<img" not in html


def test_a_bad_plan_names_the_cause_and_creates_nothing(db):
    game, other = factories.game_version(name="twin"), factories.game_version(name="twin")
    cases = [
        ("fine", {"games": []}, "", "at least one game"),
        ("fine", {"games": [game, other]}, "", "twin is chosen twice"),
        ("fine", {"games": [game], "practice_game": other}, "", "cannot also be measured"),
        ("fine", {"games": [game], "games_per_person": 2}, "", "from 1 to 1"),
        ("fine", {"games": [game]}, "a b", "An id parameter is a name"),
        ("no good", {"games": [game]}, "", "cannot be a slug"),
        ("x" * 61, {"games": [game]}, "", "at most 60 characters"),
    ]
    for slug, plan, parameter, cause in cases:
        with pytest.raises(ValidationError, match=cause):
            create_study(
                slug=slug,
                title="t",
                spec=factories.protocol_spec(**plan),
                id_parameter=parameter,
                actor=None,
            )
    assert not Study.objects.exists()
