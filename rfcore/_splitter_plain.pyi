from ._grow.problem import NodeSplitter, Problem

PATHS: dict[str, int]

class Splitter(NodeSplitter):
    def __init__(self, problem: Problem, most_rows: int, path: str = "auto") -> None: ...
