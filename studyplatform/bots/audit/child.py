"""The process in which an audit runs game code: `python -m studyplatform.bots.audit.child FD`."""

import gc
import os
import sys
import traceback
from multiprocessing.connection import Connection

from studyplatform.bots.audit.plan import Trial
from studyplatform.bots.audit.subject import Subject
from studyplatform.bots.audit.trials import TrialRun, probe


def main(parent: Connection) -> None:
    """Do jobs until the parent goes away. Then the next read or write fails, and ends us."""
    os.nice(5)  # people who are playing come first
    gc.freeze()
    subject = Subject(parent.recv(), parent.send)
    while True:
        job = parent.recv()
        subject.tell()
        try:
            if isinstance(job, Trial):
                TrialRun(subject, job).run()
            else:
                probe(subject)
        except Exception:  # the game's own are caught step by step, so this one is ours
            parent.send(traceback.format_exc())
            return
        subject.tell(job_done=True)


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])))
