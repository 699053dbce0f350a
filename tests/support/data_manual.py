"""docs/data.md ends with the codebook's reference. After changing a column, run

python -m tests.support.data_manual
"""

import os
from importlib import import_module
from pathlib import Path

import django

MANUAL = Path(__file__).parents[2] / "docs" / "data.md"


def up_to_date():
    reference = import_module("studyplatform.datasets.exports.codebook").reference()
    introduction = MANUAL.read_text().partition("\n## ")[0]
    return f"{introduction}\n{reference}"


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    MANUAL.write_text(up_to_date())
