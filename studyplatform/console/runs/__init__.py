"""A study’s runs, and their replays."""
