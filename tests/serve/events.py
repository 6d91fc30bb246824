"""Events of Claude Code's hooks, written from their documented shapes."""


def prompt(text, **fields):
    return {"hook_event_name": "UserPromptSubmit", "prompt": text, **fields}


def stop(text, **fields):
    event = {"hook_event_name": "Stop", "stop_hook_active": False}
    return {**event, "last_assistant_message": text, **fields}


def tool(name, arguments, response, **fields):
    event = {"hook_event_name": "PostToolUse", "tool_name": name, "tool_input": arguments}
    return {**event, "tool_response": response, **fields}


def ran(command, output, **fields):
    response = {"stdout": output, "stderr": "", "interrupted": False, "isImage": False}
    return tool("Bash", {"command": command}, response, **fields)


def failed(command, error, **fields):
    event = {"hook_event_name": "PostToolUseFailure", "tool_name": "Bash"}
    return {**event, "tool_input": {"command": command}, "error": error, **fields}
