"""How far each fit of the main race raises the peak memory of a new process. Needs Linux."""

from functools import partial

from ..benchmarks.workloads import TREES, available, load
from .common import Part, Row, amount, command_line, matching, named, ratio, run
from .contestants import PEERS, Job, measure_in, new_process


def peaks(libraries: list[str], table: str) -> Row:
    job, row = Job(load(table), TREES[table], {}), {}
    for library in libraries:
        with new_process() as process:
            row |= named(library, measure_in(process, library, job, fit_only=True))
    return row


if __name__ == "__main__":
    options = command_line(__doc__).parse_args()
    measure = partial(peaks, ["rfcore", *matching(options.peers, PEERS)])
    columns = [ratio(f"Peak vs {peer}", f"{peer} peak", "rfcore peak") for peer in PEERS]
    run(
        {"memory": Part(available(TREES), measure, [*columns, amount("rfcore peak", "MB")])},
        options,
    )
