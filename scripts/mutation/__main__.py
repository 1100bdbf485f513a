import argparse
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from scripts import mutation
from scripts.mutation.flips import Tally, choose_flips, try_flips
from scripts.mutation.subjects import list_cases, list_subjects
from scripts.mutation.table import format_counts
from scripts.samples import GOLDEN

_FLIPS_PER_TASK = 4096


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m scripts.mutation", description=mutation.__doc__)
    parser.add_argument("cases", nargs="*", metavar="GLOB", help="golden cases (default: the usual set)")
    parser.add_argument("--jobs", type=int, default=1, help="processes (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="chooses the bit of each byte")
    parser.add_argument("--all-bits", action="store_true", help="flip all eight bits of each byte, in turn")
    parser.add_argument("--sample", type=int, metavar="N", help="at most N bytes of each container")
    options = parser.parse_args()
    if options.jobs < 1 or (options.sample is not None and options.sample < 1):
        parser.error("--jobs and --sample must be at least 1")
    for glob in options.cases:
        if not list_subjects(list_cases([glob])):
            parser.error(f"no passing golden pair with a raw container matches {glob}")

    subjects = list_subjects(list_cases(options.cases))
    total, started = Tally(), time.monotonic()
    with ProcessPoolExecutor(options.jobs) as pool:
        tasks = []
        for subject in subjects:
            flips = choose_flips(subject, options.seed, options.all_bits, options.sample)
            batches = (flips[at : at + _FLIPS_PER_TASK] for at in range(0, len(flips), _FLIPS_PER_TASK))
            tasks.append(
                [
                    pool.submit(try_flips, subject.left, subject.right, batch, subject.path_map)
                    for batch in batches
                ]
            )
        try:
            for subject, futures in zip(subjects, tasks, strict=True):
                tally = Tally()
                for future in futures:
                    tally.add(future.result())
                for fault in tally.faults:
                    print(fault, flush=True)
                total.add(tally)
                place = f"{subject.right.relative_to(GOLDEN).as_posix()} at {subject.sites[0].offset:#x}"
                seconds = time.monotonic() - started
                print(f"{seconds:5.0f} s  {tally.outcomes.total():6} flips  {place}", file=sys.stderr)
        finally:
            print(format_counts(total), flush=True)
            pool.shutdown(cancel_futures=True)
    return 1 if total.faults else 0


if __name__ == "__main__":
    sys.exit(main())
