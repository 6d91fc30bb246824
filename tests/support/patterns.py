import re

from athena_core import Clause, Need, Summary

VERBS = {  # Each one's predicate, and the kind of its object.
    "lives? in|moved to": ("lives in", "place"),
    "works? at|co-owns|gehört zu": ("works at", "organisation"),
    "leads": ("leads", "project"),
    "(?:no longer )?uses?|runs on": ("uses", "tool"),
    "knows": ("knows", "person"),
    "allergic to": ("allergic to", None),
}
SUBJECT = r"\b(I|(?:Dr )?[A-Z]\w+)(?: am|'m)?"


class Patterns:
    """Reads "Ada lives in Tartu" and the like, so that a test does not rest on a trained model."""

    def read(self, text, before):
        if text.startswith("From now on"):
            return [Clause("instruction", text)]
        if text.startswith("Forget"):
            return [Clause("forget", text, text.split()[-1])]
        if text.startswith("I still need to"):
            return [Clause("todo", text)]
        if text.startswith("Yes") and before.endswith("?"):
            return [Clause("fact", text, question=before)]
        for verb, (predicate, kind) in VERBS.items():
            if found := re.search(rf"{SUBJECT} (?:{verb}) (?:the )?([\w+]+)", text):
                subject, value = found[1] * (found[1] != "I"), found[2]
                own_kind = "project" if "runs on" in text else "person"
                names = [(subject, own_kind)] * bool(subject) + [(value, kind)] * bool(kind)
                fields = {"change": float("moved" in text), "end": float("no longer" in text)}
                return [Clause("fact", text, value, subject, predicate, names=(*names,), **fields)]
        return []

    def need(self, query, before):
        return Need({"profile": 1})

    def distil(self, messages, clauses):
        said = [message.safe_text[:200] for message in messages[:1]]
        asked = [clause.question for clause in clauses if clause.question]
        return Summary(" ".join(said + asked), 0.9 if clauses else 0.4)
