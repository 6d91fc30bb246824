"""A token count that needs no tokenizer."""


def count_tokens(text: str) -> int:
    """Estimate the text's length in cl100k tokens, erring on the high side."""
    size = len(text.encode("utf-8", "surrogatepass"))
    return (len(text) + 3) // 4 + size - len(text) + sum(map(text.count, "0123456789\n")) // 2
