"""Reading a page without regard to where its template breaks its lines."""


def collapsed(markup):
    """With each stretch of white space as one space, which is how a browser shows it."""
    return " ".join(markup.split())
