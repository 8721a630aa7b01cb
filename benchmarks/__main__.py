"""Time semiaxis beside the peers that are installed, and print Markdown tables."""

import argparse
import importlib
import pkgutil
import warnings

from benchmarks import suites
from benchmarks.harness import Setting, describe_machine, run_suite

SUITES = sorted(module.name for module in pkgutil.iter_modules(suites.__path__))


def main(arguments=None):
    """Run the suites named on the command line."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", default=["pca"], help=f"any of: {', '.join(SUITES)}")
    parser.add_argument("--backend", choices=["numpy", "torch", "cupy"], default="numpy")
    parser.add_argument("--device", help="such as cpu or cuda:0")
    parser.add_argument(
        "--only", nargs="+", default=(), help="run only the workloads with these names"
    )
    parser.add_argument(
        "--skip", nargs="+", default=(), help="leave out peers whose names contain these"
    )
    parser.add_argument("--size", type=float, default=1.0, help="scales the number of cells")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--dtype", choices=["float32", "float64"], default="float32")
    parser.add_argument("--data", choices=["falling", "flat", "offset"], default="falling")
    parser.add_argument("--seed", type=int, default=0, help="draws the random shapes")
    options = vars(parser.parse_args(arguments))
    names = options.pop("suites")
    if unknown := set(names) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    options["device"] = options["device"] or ("cuda" if options["backend"] == "cupy" else "cpu")
    setting = Setting(**options)
    warnings.simplefilter("ignore")
    for name in names:
        suite = importlib.import_module(f"benchmarks.suites.{name}")
        print(f"\n## {suite.__doc__.splitlines()[0]}\n")
        run_suite(suite.workloads(setting), setting)
    print(f"\n{describe_machine(setting)}")


if __name__ == "__main__":
    main()
