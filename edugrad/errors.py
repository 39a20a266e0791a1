"""Error messages keep PyTorch's key words, so that a search for one finds help for both libraries."""


def advice(fix: str, chapter: int) -> str:
    """The line that follows a classic error: what to do, and where the course explains it."""
    return f"\n{fix} See chapter {chapter:02d}."


def refuse_unsupported(function: str, **given: object) -> None:
    """Raise for any argument that is neither None nor False. For other defaults, pass a comparison."""
    for name, value in given.items():
        if value is not None and value is not False:
            raise NotImplementedError(f"edugrad's {function}() leaves out PyTorch's argument '{name}'")
