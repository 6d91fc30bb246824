def user(content, **fields):
    return {"role": "user", "content": content, **fields}


def assistant(content, **fields):
    return {"role": "assistant", "content": content, **fields}


def call(*ids, arguments="{}"):
    function = {"name": "look_up", "arguments": arguments}
    return assistant(
        None, tool_calls=[{"id": id, "type": "function", "function": function} for id in ids]
    )


def result(id, content):
    return {"role": "tool", "tool_call_id": id, "content": content}


def texts(records):
    return [record.text for record in records]


def bytes_in(folder):
    """Everything in the files of a folder, to look for what must not be there."""
    return b"".join(path.read_bytes() for path in folder.iterdir() if path.is_file())
