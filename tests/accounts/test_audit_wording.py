import ast
from pathlib import Path

import studyplatform
from studyplatform.console.audit_log import PHRASES


def nodes_of(tree, kind):
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def verbs_in(module):
    """What it passes as the `verb` of `audit`, or of a function of its own that takes one."""
    imported = [each for each in nodes_of(module, ast.alias) if each.name == "audit"]
    places = {each.asname or each.name: 1 for each in imported}
    for function in nodes_of(module, ast.FunctionDef):
        if "verb" in (names := [each.arg for each in function.args.args]):
            places[function.name] = names.index("verb")
    assigned = {ast.unparse(each.targets[0]): each.value for each in nodes_of(module, ast.Assign)}
    for call in nodes_of(module, ast.Call):
        if (place := places.get(ast.unparse(call.func))) is not None:
            verb = assigned.get(ast.unparse(call.args[place]), call.args[place])
            for choice in [verb.body, verb.orelse] if isinstance(verb, ast.IfExp) else [verb]:
                if ast.unparse(choice) not in ("verb", "entry.verb"):
                    yield ast.literal_eval(choice)


def test_every_verb_has_its_plain_words_and_no_words_are_left_over():
    sources = (path.read_text() for path in Path(studyplatform.__file__).parent.rglob("*.py"))
    verbs = {
        verb for text in sources if "import audit" in text for verb in verbs_in(ast.parse(text))
    }
    assert verbs == set(PHRASES)
