"""The reader's outputs, in the order of its heads. `training/reader/LABELS.md` defines them."""

NEEDS = ("-", "profile", "lookup", "overview", "resume", "me")
KINDS = ("-", "fact", "rule", "unrule", "forget", "todo", "done")
NAMES = ("-", "p", "r", "j", "t", "l", "o")
MARKS = ("start", "value", "subject")
WHOM = ("me", "kin", "thing")
HARMS = ("0", "1", "2")
FLAGS = ("change", "end", "also", "past", "temp", "leans", "here", "secret")
FACETS = (
    *("identity", "health", "diet", "household", "home", "work", "money", "tools", "project"),
    *("taste", "schedule", "transport", "leisure", "belief", "intimate", "account"),
)
MATTERS = (
    *("other", "length", "tone", "format", "emoji", "language", "units", "name", "tool"),
    "sources",
)
PREDICATES = {
    "other": "",
    "name": "name",
    "age": "age",
    "home": "lives in",
    "origin": "comes from",
    "language": "speaks",
    "employer": "works at",
    "job": "works as",
    "study": "studies",
    "boss": "manager",
    "partner": "partner",
    "relation": "relation",
    "alias": "goes by",
    "pet": "pet",
    "diet": "diet",
    "allergy": "allergic to",
    "condition": "has condition",
    "medication": "takes",
    "phone": "phone",
    "computer": "computer",
    "vehicle": "drives",
    "owns": "owns",
    "uses": "uses",
    "plan": "plan",
    "contact": "contact",
    "income": "income",
    "budget": "budget",
    "debt": "owes",
    "deadline": "deadline",
    "event": "event",
    "decision": "decided",
    "goal": "goal",
    "lead": "leads",
    "like": "likes",
    "dislike": "dislikes",
    "habit": "habitually",
    "hobby": "hobby",
}
"""Each attribute, and the predicate that a fact shows for it."""
ATTRIBUTES = tuple(PREDICATES)
