from studyplatform.catalog.kinds import Kind


class GameKind(Kind):
    name = "game"
    noun = "game"
    data = "studyplatform.kinds.games.data.GameData"
    has_baselines = True
