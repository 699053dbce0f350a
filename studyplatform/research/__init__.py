"""A study's figures, and agents' scores against it, for notebooks and scripts.

It reads files, and needs no server, database or Django.
"""

from studyplatform.research.errors import StudyError
from studyplatform.research.results import Comparison, Result
from studyplatform.research.study import Study, load

__all__ = ["Comparison", "Result", "Study", "StudyError", "load"]
