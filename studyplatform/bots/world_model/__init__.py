"""Tests an agent builder's model of a game against recordings. Only a command runs such code."""
