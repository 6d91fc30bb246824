from tests.support.chats import user


def tell(athena, clock, *messages, who="ines", days=1):
    """Say things in a conversation of their own, let it close, and return the stored messages."""
    memory = athena.memory(who, conversation=f"{clock.now:%F %T}")
    added = memory.add([user(each) if isinstance(each, str) else each for each in messages])
    clock.advance(days=days)
    return added


def triples(facts):
    return {(fact.subject.lower(), fact.predicate, fact.value.lower()) for fact in facts}
