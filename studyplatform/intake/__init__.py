"""Finds the files that someone brought, in folders and zips, and turns their bytes into text."""

from studyplatform.intake.problems import BadFile, OtherFormat, Problems
from studyplatform.intake.sources import Limits, Source
from studyplatform.intake.text import text_of
from studyplatform.intake.walk import sources_in

__all__ = ["BadFile", "Limits", "OtherFormat", "Problems", "Source", "sources_in", "text_of"]
