"""A first guess at the same game, which has not noticed that a gate wants its own colour."""

import right


class Model(right.Model):
    def opens(self, gate: int) -> bool:
        return True
