"""A coding agent's sessions, through its hooks, with the default models."""

from tests.serve.events import failed, prompt, ran, stop


def test_a_convention_and_a_fix_reach_the_next_session_and_no_other_repository(
    hook, repository, monkeypatch
):
    monkeypatch.delenv("ATHENA_EMBEDDER")
    shop, analytics = repository("shop"), repository("analytics")
    for event in [
        prompt("Always use pnpm to install packages."),
        stop("Understood."),
        prompt("Run the tests."),
        failed("pnpm test", "Exit code 1\nError: DATABASE_URL is not set", tool_use_id="toolu_1"),
        ran("pnpm test --env-file .env.test", "42 passed", tool_use_id="toolu_2"),
        stop("All 42 pass."),
    ]:
        hook(event, session="monday", cwd=shop)

    request = prompt("Add lodash, then run the tests.")
    here = hook(request, session="tuesday", cwd=shop)
    elsewhere = hook(request, session="wednesday", cwd=analytics)

    assert "Always use pnpm to install packages." in here
    assert "--env-file .env.test" in here
    assert elsewhere == ""
