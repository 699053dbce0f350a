"""Finds the files that someone brought, in folders and zips, and turns their bytes into text."""

from studyplatform.files.problems import BadFile, OtherFormat, Problems
from studyplatform.files.sources import Limits, Source
from studyplatform.files.text import text_of
from studyplatform.files.walk import sources_in

__all__ = ["BadFile", "Limits", "OtherFormat", "Problems", "Source", "sources_in", "text_of"]
