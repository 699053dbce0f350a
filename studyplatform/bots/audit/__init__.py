"""Finds out whether a game repeats itself, breaks, or falls to play without thought."""
