from ._grow.problem import NodeSplitter, Problem

class Splitter(NodeSplitter):
    def __init__(self, problem: Problem, most_rows: int) -> None: ...
