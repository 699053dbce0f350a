from studyplatform.catalog.kinds import Kind


class GameKind(Kind):
    name = "game"
    noun = "game"
