"""Finds the files that someone brought, in folders and zips, whatever they hold."""

from studyplatform.intake.sources import BadFile, Limits, Source
from studyplatform.intake.walk import sources_in

__all__ = ["BadFile", "Limits", "Source", "sources_in"]
