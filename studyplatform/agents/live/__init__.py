"""Agents' runs while this process serves them."""

from studyplatform.play.live.background import DatabaseThreads

# Apart from the participants' threads, so that they never queue behind an agent.
in_database = DatabaseThreads(2, "agents")
