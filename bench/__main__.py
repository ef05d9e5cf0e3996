"""Measure polars_tokenizer against its peers, and print a Markdown table for each suite."""

import argparse
import subprocess
import sys
from pathlib import Path
from types import ModuleType

from bench import chart, report
from bench.cache import progress, rank_file, replacing, tiktoken_cache
from bench.options import Options, add_arguments
from bench.protocol import Row, RunError, in_fresh_process
from bench.suites import discover, summary


def parse_options(suites: dict[str, ModuleType]) -> Options:
    on_request = [name for name, suite in suites.items() if getattr(suite, "ON_REQUEST", False)]
    listing = [f"  {name:10}{summary(suite)}" for name, suite in suites.items()]
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        usage="%(prog)s [SUITE ...] [options]",
        description=__doc__,
        epilog="\n".join(["suites:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"(all but {', '.join(on_request)})")
    peers = {peer.name for suite in suites.values() for peer in getattr(suite, "PEERS", ())}
    peers |= {name for suite in suites.values() for name in getattr(suite, "PEER_NAMES", ())}
    add_arguments(parser, sorted(peers))
    add("--output", type=Path, metavar="FILE", help="also write a .json, .csv or .parquet file")
    add("--chart", type=Path, metavar="FILE", help="draw the count and open suites as SVG")
    for name, suite in suites.items():
        if hasattr(suite, "add_arguments"):
            suite.add_arguments(parser.add_argument_group(f"{name} options"))

    options = parser.parse_args(namespace=Options())
    options.suites = options.suites or [name for name in suites if name not in on_request]
    for name in options.suites:
        if name not in suites:
            parser.error(f"unknown suite {name!r}; choose from {', '.join(suites)}")
    if options.output and options.output.suffix.lower() not in report.WRITERS:
        parser.error(f"--output must end in one of {', '.join(report.WRITERS)}")
    if options.chart and not set(chart.SUITES) & set(options.suites):
        parser.error("--chart needs the count or the open suite")
    return options


def run(suites: dict[str, ModuleType], options: Options) -> list[Row]:
    environment = in_fresh_process(report.describe_environment, options.timeout)
    print(", ".join(f"{name} {value}" for name, value in environment.items()), flush=True)
    # Made now, so that no peer's load time includes them.
    tiktoken_cache()
    for tokenizer in options.tokenizer:
        rank_file(tokenizer)

    records: list[Row] = []
    for name in options.suites:
        progress(name)
        rows = list(suites[name].run(options))
        print(f"\n## {name}\n\n{summary(suites[name])}\n\n{report.markdown(rows)}", flush=True)
        records += [{"suite": name, **row} for row in rows]
        if options.output:
            report.write_records(records, environment, options.output)
        if options.chart and name in chart.SUITES:
            with replacing(options.chart) as scratch:
                scratch.write_text(chart.draw(records), encoding="utf-8")
    return records


def main() -> None:
    suites = discover()
    options = parse_options(suites)
    try:
        records = run(suites, options)
    except RunError as error:
        sys.exit(f"bench: {error}\nIt needs the package and its peers: pip install '.[bench]'")
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"bench: {error}")
    if any(record.get("failure") for record in records):
        sys.exit("bench: some measurements failed; see the tables' failure column")


if __name__ == "__main__":
    main()
