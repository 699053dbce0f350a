from studyplatform.settings import *  # noqa: F403
from studyplatform.settings import INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "tests.third_kind"]
