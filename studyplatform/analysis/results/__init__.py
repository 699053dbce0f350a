"""A study's baselines, arranged for reading. The statistics themselves are in `scoring`."""
