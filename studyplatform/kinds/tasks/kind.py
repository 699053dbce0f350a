from studyplatform.catalog.kinds import Kind


class TaskKind(Kind):
    name = "task"
    noun = "task"
    level_noun = "test input"
    data = "studyplatform.kinds.tasks.data.TaskData"
