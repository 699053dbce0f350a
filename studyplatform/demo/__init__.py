"""The studies and scorecards that `demo` starts with."""
