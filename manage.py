#!/usr/bin/env python
"""The `differentia` command, run from a checkout."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parent / "platform"))
    from differentia.cli.main import main

    main()
