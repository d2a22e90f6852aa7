"""Short ways to run a few rules on a few rows."""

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
