import pytest

RULES = {
    "quarantine": 'Rules = [ColumnValues "total" > 0 labels=["on_fail"="quarantine"]]',
    "warn": 'Rules = [ColumnValues "total" > 0 labels=["on_fail"="warn"]]',
    "halt": 'Rules = [ColumnValues "total" > 0]',
}


@pytest.mark.parametrize(
    ("severity", "checked", "loaded", "is_refused"),
    [
        ("quarantine", "inbox", ["inbox"], True),
        ("quarantine", "inbox", ["slim"], True),
        ("quarantine", "inbox", ["totals"], True),
        ("quarantine", "slim", ["inbox"], True),
        ("quarantine", "split.low", ["split.low"], True),
        ("quarantine", "inbox", [], False),
        ("quarantine", "inbox", ["inbox", "gate"], False),
        ("quarantine", "split.low", ["split.default"], False),
        ("quarantine", "totals", ["inbox"], False),
        ("warn", "inbox", ["inbox"], False),
        ("halt", "inbox", ["inbox"], False),
    ],
)
def test_a_target_may_not_load_what_an_unused_gate_quarantines(project, severity, checked, loaded, is_refused):
    project.write("rules.dqdl", RULES[severity])
    targets = ", ".join(f"to_{at}: {{input: {node}, path: out/{at}}}" for at, node in enumerate(loaded))
    project.define(f"""
        sources: {{inbox: in}}
        steps:
          slim: {{input: inbox, select: [id, total]}}
          split: {{input: inbox, route: {{low: id < 5}}}}
          totals: {{input: inbox, aggregate: {{columns: {{total: sum(total)}}}}}}
          gate: {{input: {checked}, check: {{rules: rules.dqdl, quarantine: out/rejected}}}}
        {targets and f"targets: {{{targets}}}"}
        """)
    status, _, errors = project.command("validate")
    assert (status, 'the gate "gate" feeds no target' in errors) == (2 * is_refused, is_refused), errors
