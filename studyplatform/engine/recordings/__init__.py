"""Recordings in the toolkit's JSON Lines, in every dialect that occurs in real files."""

from studyplatform.engine.recordings.lines import (
    BadRecording,
    Line,
    Recording,
    UnknownFormat,
    read_recording,
)
from studyplatform.engine.recordings.plays import Play, plays_in

__all__ = [
    "BadRecording",
    "Line",
    "Play",
    "Recording",
    "UnknownFormat",
    "plays_in",
    "read_recording",
]
