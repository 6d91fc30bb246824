"""A support bot whose customers share one policy, with the default models."""

from athena_core import Athena
from tests.support.chats import assistant, user

CUSTOMERS = {"ada": "kettle", "bo": "lamp", "cy": "rucksack"}
OLD, NEW = "Returns are accepted within 30 days.", "Returns are accepted within 14 days."


def test_every_customer_gets_a_policy_that_the_operator_revises_once(backend, clock):
    with Athena(**backend, clock=clock) as athena:

        def ask(name):
            day = f"{clock.now:%F}"
            memory = athena.memory(name, tenant="shop", conversation=day, shared=["policies"])
            asked = user(f"How long do I have to send back my {CUSTOMERS[name]}?")
            [sent] = memory.prompt([asked])
            memory.add([asked, assistant("I have looked that up for you.")])
            return sent["content"]

        policies = athena.shared("policies", tenant="shop")
        policy = policies.remember(OLD)
        assert all(OLD in ask(name) for name in CUSTOMERS)

        clock.advance(days=7)
        revised = policies.revise(policy.id, NEW)

        for name, bought in CUSTOMERS.items():
            sent = ask(name)
            assert NEW in sent
            assert all("no longer current" in line for line in sent.splitlines() if OLD in line)
            assert [thing for thing in CUSTOMERS.values() if thing in sent] == [bought]
        assert (policies.facts(), policies.messages()) == ([revised], [])
        assert athena.memory("ada", shared=["policies"]).recall("Returns?").text == ""
