"""A scripted panel: each agent knows one fact, and answers each kind of question in turn."""

import json

QUESTION = "Where do we meet?\nOptions: Oslo; Rome; Lima"
EVIDENCE = {
    "analyst": "The budget sheet caps flights, which rules out Lima and favours Oslo.",
    "critic": "As the critic, I hear that Oslo's hall is shut.",
    "writer": "People like the north, which favours Oslo.",
}


def kind_of(request):
    markers = {
        '"choice"': "ballot",
        "the result is final": "explanation",
        "These options were proposed": "merge",
        "Name two to four": "proposal",
        "What do these facts say": "stance",
    }
    return next((kind for marker, kind in markers.items() if marker in request.last), "evidence")


def stance(*ruled_out, favours="none"):
    return json.dumps({"options": dict.fromkeys(ruled_out, "ruled out"), "favours": favours})


def ballot(choice, refuted=()):
    return json.dumps(
        {"reason": "It fits.", "choice": choice, "confidence": 70, "refuted": refuted}
    )


def script(**answers):
    """An answer is text, or a dictionary of texts by agent."""
    answers = {
        "evidence": EVIDENCE,
        "stance": {
            "analyst": stance("Lima", favours="Oslo"),
            "critic": stance("Oslo"),
            "writer": stance(favours="Oslo"),
        },
        "ballot": ballot("Rome"),
        "explanation": "Two are out.",
    } | answers

    def answer(request):
        given = answers[kind_of(request)]
        return given[request.agent] if isinstance(given, dict) else given

    return answer


def asked(rig, kind):
    return [request for request in rig.model.requests if kind_of(request) == kind]
