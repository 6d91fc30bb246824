from athena_core import Clause, Need, Summary

KINDS = {"I": "fact", "Always": "instruction", "Forget": "forget"}


class FirstWordExtractor:
    """Takes a message's first word for its kind, so that no test depends on a trained model."""

    def read(self, text, before):
        if "; " in text:
            return [clause for part in text.split("; ") for clause in self.read(part, before)]
        kind = KINDS.get(text.split()[0])
        is_home = text.startswith("I live in ")
        fields = {"predicate": "lives in", "value": text.split()[3].strip(".")} if is_home else {}
        return [Clause(kind, text, **fields)] if kind else []

    def need(self, query, before):
        return Need({"profile": 1})

    def distil(self, messages, clauses):
        return Summary(messages[0].safe_text if messages else "", 0.5)
