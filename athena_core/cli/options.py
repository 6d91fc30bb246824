"""The options that commands share, each declared once."""

from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from inspect import Parameter, signature
from typing import Annotated, Any

from typer import Option


def _option(help: str, *names: str, metavar: str, envvar: str | None = None) -> Any:
    return Option(*names, help=help, metavar=metavar, envvar=envvar)


AsJson = Annotated[bool, Option("--json", help="Print JSON instead of text.")]
UserName = Annotated[
    str | None, _option("Whose memory.", "--user", "-u", metavar="NAME", envvar="ATHENA_USER")
]
Tenant = Annotated[str, _option("Which tenant.", metavar="NAME", envvar="ATHENA_TENANT")]
Project = Annotated[
    str | None,
    _option("One of the user's projects; . is this repository.", "--project", "-p", metavar="NAME"),
]
Shared = Annotated[
    list[str] | None, _option("A team to recall from too; may be repeated.", metavar="TEAM")
]
Budget = Annotated[int, Option(min=1, help="The most tokens to recall.")]
ModelName = Annotated[str | None, _option("A chat model.", "--model", metavar="NAME")]
BaseUrl = Annotated[
    str | None, _option("The model's server, if not OpenAI's.", "--base-url", metavar="URL")
]


@dataclass(frozen=True)
class Place:
    """The options that name a store, its servers and its embedder."""

    store: Annotated[
        str,
        _option(
            "A file or a PostgreSQL URL.", "--store", "-s", metavar="STORE", envvar="ATHENA_STORE"
        ),
    ] = "athena.db"
    embedder: Annotated[
        str | None,
        _option(
            "An ONNX model's name or folder, module:object, or a model at --embedder-url.",
            metavar="MODEL",
            envvar="ATHENA_EMBEDDER",
        ),
    ] = None
    embedder_url: Annotated[
        str | None,
        _option("An OpenAI-compatible server.", metavar="URL", envvar="ATHENA_EMBEDDER_URL"),
    ] = None
    graph: Annotated[
        str | None, _option("The store's Neo4j.", metavar="URL", envvar="ATHENA_GRAPH")
    ] = None
    cache: Annotated[
        str | None, _option("The store's Redis.", metavar="URL", envvar="ATHENA_CACHE")
    ] = None


@dataclass(frozen=True)
class Holder:
    """The options that name a user or a team."""

    user: UserName = None
    team: Annotated[
        str | None, _option("A team's shared memory, in place of --user.", metavar="NAME")
    ] = None
    tenant: Tenant = "default"


@dataclass(frozen=True)
class Whose(Holder):
    """The options that name one memory: a user's, one of their projects', or a team's."""

    project: Project = None


@dataclass(frozen=True)
class Handle(Whose):
    """The options that name a memory, and the conversation and agent that use it."""

    conversation: Annotated[
        str | None, _option("Which conversation.", "--conversation", "-c", metavar="NAME")
    ] = None
    agent: Annotated[str | None, _option("Which agent.", metavar="NAME")] = None


@dataclass(frozen=True)
class Model:
    """The options that name a chat model at any OpenAI-compatible server."""

    model: ModelName = None
    base_url: BaseUrl = None
    api_key: Annotated[
        str | None,
        _option("Its key, if not OPENAI_API_KEY.", metavar="KEY", envvar="ATHENA_API_KEY"),
    ] = None


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Return the command with each dataclass parameter flattened into options, for typer."""
    flat: list[Parameter] = []
    groups: dict[str, Any] = {}
    for name, parameter in signature(command).parameters.items():
        if isinstance(group := parameter.annotation, type) and is_dataclass(group):
            groups[name] = group
            flat += signature(group).parameters.values()
        else:
            flat.append(parameter)

    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{key: values.pop(key) for key in signature(group).parameters})
        command(**values)

    keywords = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in flat]
    run.__signature__ = signature(command).replace(parameters=keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    run.__doc__ = command.__doc__
    return run
