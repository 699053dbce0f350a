"""Runs a module as a child of `serve`: `python -m studyplatform.server.child MODULE ARGS...`"""

import os
import runpy
import sys
import threading


def _exit_with_parent() -> None:
    """The parent holds our standard input open. If it is killed, we must not keep its port."""
    while os.read(0, 1):
        pass
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
