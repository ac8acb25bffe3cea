#!/usr/bin/python3
"""Prints node_exporter's disk figures from Prometheus, as CSV for `blkcast peers`.

example: prometheus-history http://localhost:9090 | blkcast peers /dev/stdin

Each disk's model is taken from node_disk_info or node_nvme_info, so that only like disks are
compared. A disk with no model is left out, unless --alike is given. If the environment has
PROMETHEUS_AUTHORIZATION, it is sent as the Authorization header.
"""

import argparse
import csv
import http.client
import json
import os
import re
import signal
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterator

# Whole disks that are sent requests: no partitions, md, dm, loops or hidden NVMe paths.
WHOLE_DISKS = "(sd|vd|xvd|hd)[a-z]+|nvme[0-9]+n[0-9]+"
# Prometheus limits the samples that one query may load, so a large fleet is read in pieces.
STEPS_A_QUERY = 60
TIMEOUT_S = 300

COUNTERS = {
    "read_bytes": "node_disk_read_bytes_total",
    "written_bytes": "node_disk_written_bytes_total",
    "reads": "node_disk_reads_completed_total",
    "writes": "node_disk_writes_completed_total",
    "read_s": "node_disk_read_time_seconds_total",
    "write_s": "node_disk_write_time_seconds_total",
}
COLUMNS = ["time", "host", "disk", "bytes_per_s", "latency_ns", "model", "ios_per_s", "read_share"]

Labels = dict[str, str]
Place = tuple[int, str, str]  # time, host, device


class HistoryError(Exception):
    pass


def ask(url: str, parameters: dict[str, str | int]) -> Iterator[tuple[Labels, int, float]]:
    request = urllib.request.Request(f"{url.rstrip('/')}/api/v1/query_range?{urllib.parse.urlencode(parameters)}")
    if authorization := os.environ.get("PROMETHEUS_AUTHORIZATION"):
        request.add_unredirected_header("Authorization", authorization)
    try:
        with urllib.request.urlopen(request, timeout=TIMEOUT_S) as response:
            answer = json.load(response)
        result = answer["data"]["result"]
    except urllib.error.HTTPError as error:
        raise HistoryError(f"{url}: {error}: {error.read(300).decode(errors='replace')!r}") from error
    except (OSError, http.client.HTTPException) as error:
        raise HistoryError(f"{url}: {error}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise HistoryError(f"{url}: the answer is not that of Prometheus") from error
    for warning in answer.get("warnings", []):
        print(f"prometheus-history: {url} warns: {warning!r}", file=sys.stderr)
    for series in result:
        for moment, value in series["values"]:
            yield series["metric"], round(moment), float(value)


def read_span(
    options: argparse.Namespace, start: int, end: int
) -> tuple[dict[Place, dict[str, float]], dict[Place, Labels]]:
    """Returns each disk's rates, and what is known of each disk and NVMe controller."""

    def query(expression: str) -> Iterator[tuple[Place, Labels, float]]:
        parameters = {"query": expression, "start": start, "end": end, "step": options.step}
        for labels, moment, value in ask(options.url, parameters):
            if options.host_label not in labels:
                raise HistoryError(f"the series have no label named {options.host_label}; see --host-label")
            yield (moment, labels[options.host_label], labels.get("device", "")), labels, value

    rates: dict[Place, dict[str, float]] = {}
    chosen = f'device=~"{WHOLE_DISKS}",{options.select}'
    for name, metric in COUNTERS.items():
        # Two jobs may scrape one exporter.
        expression = f"max by ({options.host_label}, device) (rate({metric}{{{chosen}}}[{options.window}s]))"
        for place, _, value in query(expression):
            rates.setdefault(place, {})[name] = value
    drives = {
        place: labels
        for metric in ("node_nvme_info", "node_disk_info")
        for place, labels, _ in query(f'{metric}{{model!="",{options.select}}}')
    }
    return rates, drives


def figures(rate: dict[str, float]) -> tuple[str, str, str, str]:
    """Bytes a second, latency, I/Os a second and the share of reads. With no I/O there is no latency."""
    ios = rate["reads"] + rate["writes"]
    return (
        f"{rate['read_bytes'] + rate['written_bytes']:.0f}",
        f"{1e9 * (rate['read_s'] + rate['write_s']) / ios:.0f}" if ios else "",
        f"{ios:.2f}",
        f"{rate['reads'] / ios:.3f}" if ios else "",
    )


def as_text(label: str) -> str:
    """One line, which a spreadsheet will not run as a formula."""
    return re.sub(r"^(?=[=+@-])", "'", re.sub(r"[\x00-\x1f\x7f]", "?", label))


def export(options: argparse.Namespace) -> None:
    end = options.end // options.step * options.step
    span = STEPS_A_QUERY * options.step
    writer = csv.writer(sys.stdout, lineterminator="\n")
    written = 0
    nameless = set()

    for start in range(end - int(options.hours * 3600) // options.step * options.step, end + 1, span):
        rates, drives = read_span(options, start, min(start + span - options.step, end))
        for (moment, host, device), rate in sorted(rates.items()):
            controller = re.sub(r"^(nvme\d+)n\d+$", r"\1", device)
            drive = drives.get((moment, host, device)) or drives.get((moment, host, controller)) or {}
            if not drive and not options.alike:
                nameless.add((host, device))
            elif len(rate) == len(COUNTERS):
                # With its serial number, a drive that is replaced starts afresh.
                disk = f"{device}:{drive['serial']}" if "serial" in drive else device
                bytes_per_s, latency_ns, ios_per_s, read_share = figures(rate)
                model = "" if options.alike else as_text(drive["model"])
                if not written:
                    writer.writerow(COLUMNS)
                writer.writerow(
                    [moment, as_text(host), as_text(disk), bytes_per_s, latency_ns, model, ios_per_s, read_share]
                )
                written += 1
    if nameless:
        print(
            f"prometheus-history: left out {len(nameless)} disks while they had no model; see --alike",
            file=sys.stderr,
        )
    if not written:
        raise HistoryError("found no disk figures; check --select and --end, and that --window spans two scrapes")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="prometheus-history", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("url", metavar="URL", help="of Prometheus, or of another server with its query API")
    add("--hours", type=float, default=24, help="how much history to read (default 24)")
    add("--end", type=int, default=int(time.time()), help="in seconds since 1970 (default now)")
    add("--step", type=int, default=60, help="seconds between rows, from 15 to 300 (default 60)")
    add("--window", type=int, default=150, help="seconds behind each rate; over two scrapes (default 150)")
    add(
        "--select", default="", metavar="MATCHERS", help="""PromQL label matchers, such as 'job="node",device!="sda"'"""
    )
    add("--host-label", default="instance", metavar="LABEL", help="the label that names a host (default instance)")
    add("--alike", action="store_true", help="take all the selected disks of a host to be of one model")
    options = parser.parse_args()
    if not re.match("https?://", options.url):
        parser.error("URL must start with http:// or https://")
    if not 15 <= options.step <= 300:
        parser.error("--step must be from 15 to 300")
    if not 0 < options.hours <= 24 * 366:
        parser.error("--hours must be above 0, and at most a year")
    if options.window <= 0:
        parser.error("--window must be above 0")
    if not re.fullmatch(r"[A-Za-z_]\w*", options.host_label):
        parser.error("--host-label must be a label's name")
    return options


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        export(parse_options())
    except HistoryError as error:
        sys.exit(f"prometheus-history: {error}")
