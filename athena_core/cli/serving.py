"""Commands that serve MCP, and that manage its tokens."""

import os
import sys
from typing import Annotated

from typer import Argument, BadParameter, Option

import athena_core
from athena_core.cli.opening import memory_of, named, open_store, project_name
from athena_core.cli.options import (
    AsJson,
    Budget,
    Holder,
    Place,
    Shared,
    Tenant,
    UserName,
    Whose,
)
from athena_core.cli.output import complain, print_json, print_result, print_table, say


def mcp(
    place: Place,
    whose: Whose,
    shared: Shared = None,
    budget: Budget = 1000,
    forget: Annotated[bool, Option("--forget", help="Also offer the tool that deletes.")] = False,
    http: Annotated[bool, Option("--http", help="Serve everyone who has a token.")] = False,
    host: Annotated[str, Option(metavar="ADDRESS", help="For --http.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="For --http.")] = 8000,
) -> None:
    """Serve one memory over MCP on stdio, or many over HTTP."""
    if http:
        _serve_everyone(place, whose, shared or [], budget, forget, host, port)
        return
    named(whose)
    from athena_core.serve.mcp_server import memory_server

    with open_store(place, embeds=True, create=True) as athena:
        memory = memory_of(athena, whose, shared)
        memory_server(athena, lambda: memory, budget=budget, forget=forget).run()


def create(
    place: Place, user: UserName = None, tenant: Tenant = "default", as_json: AsJson = False
) -> None:
    """Print a new token for a user. It cannot be shown again."""
    if user is None:
        raise BadParameter("say whose token with --user")
    open_store(place, create=True).close()
    with athena_core.BearerTokens(place.store) as tokens:
        token = tokens.create(user, tenant=tenant)
        grant = tokens.verify(token)
    if as_json:
        print_json({"token": token, "id": grant and grant.id})
    else:
        print(token)  # Not with `say`, which masks secrets.


def list_(place: Place, as_json: AsJson = False) -> None:
    """List the valid tokens' ids and users."""
    open_store(place).close()
    with athena_core.BearerTokens(place.store) as tokens:
        grants = tokens.grants()
    if as_json:
        print_json(grants)
    elif grants:
        print_table(grants, ("id", "tenant", "user", "created"))
    else:
        say("No tokens.")


def revoke(
    id: Annotated[str, Argument(help="An id from `token list`.")],
    place: Place,
    as_json: AsJson = False,
) -> None:
    """End a token, also for servers that are running."""
    open_store(place).close()
    with athena_core.BearerTokens(place.store) as tokens:
        grant = tokens.revoke(id)
    print_result(grant, f"Revoked a token of {grant.user!r}.", as_json=as_json)


def _serve_everyone(
    place: Place, whose: Whose, shared: list[str], budget: int, forget: bool, host: str, port: int
) -> None:
    inherited = Holder(
        os.environ.get("ATHENA_USER"), None, os.environ.get("ATHENA_TENANT", "default")
    )
    if Holder(whose.user, whose.team, whose.tenant) != inherited:
        raise BadParameter("with --http, each token decides its user and tenant")
    from athena_core.serve.mcp_http import address_of, listen, serve_http

    project = project_name(whose.project)
    with (
        listen(host, port) as listener,
        open_store(place, embeds=True, create=True) as athena,
        athena_core.BearerTokens(place.store) as tokens,
    ):
        athena.memory("anyone", project=project, shared=shared)  # Refuses a bad name at once.
        print(f"Serving at http://{address_of(listener)}/mcp", file=sys.stderr, flush=True)
        if not tokens.grants():
            complain("Nobody has a token yet; make one with `athena token create --user NAME`.")
        serve_http(
            athena, tokens, listener, project=project, shared=shared, budget=budget, forget=forget
        )
