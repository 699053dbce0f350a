#!/usr/bin/env python3
"""The same command line as the `studyplatform` script."""

from studyplatform.cli import main

if __name__ == "__main__":
    main()
