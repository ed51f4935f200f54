"""A scripted panel: each agent knows one fact, and answers each kind of question in turn."""

import json

QUESTION = "Where do we meet?\nOptions: Oslo; Rome; Lima"
EVIDENCE = {
    "analyst": "The budget sheet caps flights.\nRules out: Lima\nFavours: Oslo",
    "critic": "As the critic, I hear that Oslo's hall is shut.\nRules out: Oslo\nFavours: none",
    "writer": "People like the north.\nRules out: none\nFavours: Oslo",
}


def kind_of(request):
    markers = {
        '"choice"': "ballot",
        "the result is final": "explanation",
        "These options were proposed": "merge",
        "Name two to four": "proposal",
        '"rules_out"': "stance",
    }
    return next((kind for marker, kind in markers.items() if marker in request.last), "evidence")


def ballot(choice, refuted=()):
    return json.dumps(
        {"reason": "It fits.", "choice": choice, "confidence": 70, "refuted": refuted}
    )


def script(**answers):
    """An answer is text, or a dictionary of texts by agent."""
    answers = {
        "evidence": EVIDENCE,
        "ballot": ballot("Rome"),
        "explanation": "Two are out.",
    } | answers

    def answer(request):
        given = answers[kind_of(request)]
        return given[request.agent] if isinstance(given, dict) else given

    return answer


def asked(rig, kind):
    return [request for request in rig.model.requests if kind_of(request) == kind]
