"""Memory for other programs: an MCP server, and a handler for Claude Code's hooks."""
