#!/usr/bin/env python3
"""Time minimr beside DuckDB, Polars and GNU sort on data from `minimr gen`.

Prints a Markdown table, and fails if any two tools give different results. `./dev bench` installs
the tools and runs this; docs/performance.md has the method.
"""
from __future__ import annotations

import argparse
import hashlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from chart import write_chart

Command = list[str]

LEDGER_FIELDS = [
    {"name": "account", "start": 1, "length": 10},
    {"name": "branch", "start": 11, "length": 4},
    {"name": "status", "start": 23, "length": 1},
    {"name": "amount", "start": 24, "length": 11, "type": "int"},
]


@dataclass
class Bench:
    minimr: str
    size: str
    data: Path
    scratch: Path

    @property
    def result(self) -> Path:
        return self.scratch / "result"

    def generate(self, kind: str, *flags: str) -> Path:
        """With --lines, the same records as without, for tools that need line ends."""
        path = self.data / f"{kind}{''.join(flags)}"
        if not path.exists():
            amount = ["--size", self.size]
            if flags:
                length = {"words": 80, "ledger": 64}[kind]
                amount = ["--records", str(self.generate(kind).stat().st_size // length)]
            subprocess.run([self.minimr, "gen", kind, *amount, *flags, "-o", path], check=True)
        return path

    def run_job(self, source: dict[str, Any], job: dict[str, Any], *flags: str) -> Command:
        path = self.scratch / "job.json"
        path.write_text(json.dumps({"input": source, "job": job}))
        return [self.minimr, "run", "-q", str(path), "-o", str(self.result), *flags]

    def duckdb(self, lines: Path, query: str) -> Command:
        return ["duckdb", "-c", f"""
            CREATE VIEW lines AS FROM read_csv({sql_text(lines)}, columns = {{'line': 'VARCHAR'}},
                auto_detect = false, header = false, delim = '|', quote = '', escape = '');
            COPY ({query}) TO {sql_text(self.result)} (HEADER false, DELIMITER '\t', QUOTE '')"""]

    def polars(self, lines: Path, expression: str) -> Command:
        program = "\n".join([
            "import sys, polars as pl",
            "line = pl.col('line')",
            "lines = pl.scan_csv(sys.argv[1], schema={'line': pl.String}, has_header=False,",
            "                    separator='|', quote_char=None)",
            f"({expression}).sink_csv(sys.argv[2], include_header=False, separator='\\t',",
            "                         quote_style='never')"])
        return [sys.executable, "-Wignore", "-c", program, str(lines), str(self.result)]

    def gnu_sort(self, lines: Path, memory: str) -> Command:
        return ["env", "LC_ALL=C", "sort", "--buffer-size", memory, "--parallel",
                str(len(os.sched_getaffinity(0))), "--output", str(self.result), str(lines)]


def sql_text(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def fixed(path: Path, length: int, **more: Any) -> dict[str, Any]:
    return {"format": "fixed", "paths": [str(path)], "record_length": length, **more}


def word_count(bench: Bench) -> dict[str, Command]:
    lines = bench.generate("words", "--lines")
    return {
        "minimr": bench.run_job(fixed(bench.generate("words"), 80), {"type": "wordcount"}),
        "DuckDB": bench.duckdb(lines, """
            SELECT word, count(*) FROM (SELECT unnest(split(rtrim(line), ' ')) AS word FROM lines)
            GROUP BY word ORDER BY word"""),
        "Polars": bench.polars(lines, """
            lines.select(line.str.strip_chars_end().str.split(' ').explode())
            .group_by('line').len().sort('line')"""),
    }


def totals(bench: Bench, key: str, start: int, length: int) -> dict[str, Command]:
    lines = bench.generate("ledger", "--lines")
    job = {"type": "aggregate", "where": [["status", "==", "P"]], "group_by": [key],
           "values": {"rows": "count()", "total": "sum(amount)", "largest": "max(amount)"}}
    return {
        "minimr": bench.run_job(fixed(bench.generate("ledger"), 64, fields=LEDGER_FIELDS), job),
        "DuckDB": bench.duckdb(lines, f"""
            SELECT key, count(*), sum(amount), max(amount)
            FROM (SELECT line[{start}:{start + length - 1}] AS key, line[24:34]::BIGINT AS amount
                  FROM lines WHERE line[23:23] = 'P')
            GROUP BY key ORDER BY key"""),
        "Polars": bench.polars(lines, f"""
            lines.filter(line.str.slice(22, 1) == 'P')
            .select(key=line.str.slice({start - 1}, {length}),
                    amount=line.str.slice(23, 11).cast(pl.Int64))
            .group_by('key')
            .agg(pl.len(), total=pl.sum('amount'), largest=pl.max('amount')).sort('key')"""),
    }


def sort(bench: Bench, memory: str | None) -> dict[str, Command]:
    """The records end in a line feed, so every tool reads the same file."""
    tera = bench.generate("tera")
    source = fixed(tera, 100, fields=[{"name": "key", "length": 10}])
    ours = bench.run_job(source, {"type": "sort", "by": ["key"]}, "-Doutput.format=fixed")
    if memory:
        return {"minimr": [*ours, "--memory", memory], "GNU sort": bench.gnu_sort(tera, memory)}
    return {"minimr": ours,
            "DuckDB": bench.duckdb(tera, "SELECT line FROM lines ORDER BY line[1:10]"),
            "Polars": bench.polars(tera, "lines.sort(line.str.slice(0, 10))"),
            "GNU sort": bench.gnu_sort(tera, "8G")}


WORKLOADS: dict[str, Callable[[Bench], dict[str, Command]]] = {
    "word count": word_count,
    "totals, few groups": lambda bench: totals(bench, "branch", 11, 4),
    "totals, many groups": lambda bench: totals(bench, "account", 1, 10),
    "sort": lambda bench: sort(bench, None),
    "sort in 64 MiB": lambda bench: sort(bench, "64M"),
}
TOOLS = ["minimr", "DuckDB", "Polars", "GNU sort"]


@dataclass
class Timing:
    runs: list[float] = field(default_factory=list)
    peak_mib: int = 0

    @property
    def seconds(self) -> float:
        return statistics.median(self.runs)


def take_digest(result: Path) -> str:
    """Also removes the result."""
    digest = hashlib.sha1()
    for path in sorted(result.glob("part-*")) if result.is_dir() else [result]:
        with path.open("rb") as file:
            for piece in iter(lambda: file.read(1 << 20), b""):
                digest.update(piece)
        path.unlink()
    shutil.rmtree(result, ignore_errors=True)
    return digest.hexdigest()


def race(bench: Bench, commands: dict[str, Command], runs: int) -> dict[str, Timing]:
    timings = {tool: Timing() for tool in commands}
    digests = set()
    peak = bench.scratch / "peak"
    for _ in range(runs):
        for tool, command in commands.items():
            began = time.perf_counter()
            # Through GNU time, because a child's own peak would include this program's.
            status = subprocess.call(["time", "--format=%M", f"--output={peak}", *command])
            timings[tool].runs.append(time.perf_counter() - began)
            if status:
                sys.exit(f"{tool} failed")
            timings[tool].peak_mib = max(timings[tool].peak_mib, int(peak.read_text()) // 1024)
            digests.add(take_digest(bench.result))
            if len(digests) > 1:
                sys.exit(f"{tool} gave another result than the runs before it")
    return timings


def table_row(name: str, timings: dict[str, Timing]) -> str:
    cells = [f"{timings[tool].seconds:.2f} s, {timings[tool].peak_mib} MiB"
             if tool in timings else "" for tool in TOOLS]
    best = min(timing.seconds for tool, timing in timings.items() if tool != "minimr")
    return f"| {name} | {' | '.join(cells)} | {best / timings['minimr'].seconds:.1f}x |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minimr", default="build/minimr", help="the program to time")
    parser.add_argument("--size", default="500M", help="of each input (500M)")
    parser.add_argument("--runs", type=int, default=3, help="of each tool, interleaved (3)")
    parser.add_argument("--chart", type=Path, help="also draw the times into this SVG file")
    options = parser.parse_args()

    print(f"| job | {' | '.join(TOOLS)} | against the fastest other |")
    print("|---" * (len(TOOLS) + 2) + "|")
    seconds = {}
    with tempfile.TemporaryDirectory() as data, \
            tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        bench = Bench(options.minimr, options.size, Path(data), Path(scratch))
        for name, workload in WORKLOADS.items():
            commands = workload(bench)
            os.sync()  # new data must not be written back during the timings
            timings = race(bench, commands, options.runs)
            print(table_row(name, timings), flush=True)
            seconds[name] = {tool: timing.seconds for tool, timing in timings.items()}
    if options.chart:
        write_chart(options.chart, seconds)


if __name__ == "__main__":
    main()
