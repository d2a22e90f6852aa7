"""Short ways to run a few rules on a few rows, and to wait for other processes."""

import subprocess
import time

import polars as pl

import dqdl


def run(data, *rules, **options):
    return dqdl.evaluate(
        pl.DataFrame(data) if isinstance(data, dict) else data, f"Rules = [{', '.join(rules)}]", **options
    )


def judge(data, rule, **options):
    return run(data, rule, **options).rules[0]


def outcomes(data, *rules, **options):
    return [rule.outcome for rule in run(data, *rules, **options).rules]


def passing(data, rule, **options):
    """Whether each row passes."""
    rows = run(data, rule, **options).rows().collect()
    return (rows["DataQualityEvaluationResult"] == "Passed").to_list()


def metrics(result):
    return {metric.name: metric.value for metric in result.metrics}


def write(folder, name, text):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def wait_until(condition):
    deadline = time.monotonic() + 180  # a JVM's start on a busy machine
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return not state.strip() or state.strip().startswith("Z")
