from athena_core import Need
from athena_core.extract.summary import summarise


class ScriptedExtractor:
    """An extractor that reads the clauses it was given, and finds one need in every query."""

    def __init__(self):
        self.clauses, self.kinds = [], {"lookup": 1.0}

    def read(self, text, before):
        return [clause for clause in self.clauses if clause.text in text]

    def need(self, query, before):
        return Need(self.kinds)

    def distil(self, messages, clauses):
        return summarise(messages, clauses)
