"""Commands that maintain a whole store."""

import athena_core
from athena_core.cli.opening import chat_model, embedder, open_store
from athena_core.cli.options import AsJson, Model, Place
from athena_core.cli.output import print_fields, print_json, print_result
from athena_core.cli.progress import finish_work, progress_bar, raise_failures


def consolidate(place: Place, model: Model, as_json: AsJson = False) -> None:
    """Close idle chains and finish pending work."""
    with open_store(place, llm=chat_model(model)) as athena:
        work = finish_work(athena, since=athena.stats())
    (print_json if as_json else print_fields)(work)
    raise_failures(work)


def rebuild(place: Place, as_json: AsJson = False) -> None:
    """Learn again from every stored message."""
    from athena_core.views.wording import counted

    open_store(place).close()
    with progress_bar("Reading"):
        count = athena_core.rebuild(place.store)
    print_result({"messages": count}, f"Read {counted(count, 'message')} again.", as_json=as_json)


def compact(place: Place, as_json: AsJson = False) -> None:
    """Give back the disk space that deletions left."""
    with open_store(place) as athena, progress_bar("Compacting"):
        athena.compact()
    print_result({"compacted": True}, "Compacted.", as_json=as_json)


def reembed(place: Place, as_json: AsJson = False) -> None:
    """Convert a store to the model in --embedder."""
    from athena_core.views.wording import counted

    chosen = embedder(place)
    open_store(place).close()
    with progress_bar("Embedding"):
        count = athena_core.reembed(place.store, chosen)
    outcome = f"Embedded {counted(count, 'message')} with {chosen.name!r}."
    print_result({"messages": count, "embedder": chosen.name}, outcome, as_json=as_json)
