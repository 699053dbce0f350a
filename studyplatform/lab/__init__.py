"""Lab rooms: shared computers, with a proctor.

Every change of who sits where takes the room's lock first, and then the participant's.
"""
