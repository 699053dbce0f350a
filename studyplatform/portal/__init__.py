"""The participants' site. Nothing served from here before the debrief may name a game."""
