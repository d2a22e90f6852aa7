"""The reading options on the command line."""

import argparse
from dataclasses import fields

import pytest

import dqdl
from dqdl.common.options import Option
from dqdl.errors import SourceError
from dqdl.sources.options import ReadOptions
from dqdl_cli import read_flags


@pytest.fixture
def parser():
    parser = argparse.ArgumentParser()
    parser.add_argument("--format")
    read_flags.add_arguments(parser)
    read_flags.add_reference_arguments(parser)
    return parser


@pytest.mark.parametrize("name", [field.name for field in fields(ReadOptions)])
def test_messages_name_a_flag_that_exists(parser, name):
    assert f"{Option(name).flag} " in parser.format_help().replace(",", " ")


def test_flags_become_keywords(parser):
    flags = "--format json --input-format csv --separator tab --quote none --no-header --null-value NA --null-value -"
    expected = {"format": "csv", "separator": "\t", "quote": "", "header": False, "null_values": ("NA", "-")}
    assert read_flags.options(parser.parse_args(flags.split())) == expected


def test_a_reference_has_options_of_its_own(parser, tmp_path):
    path = tmp_path / "towns.csv"
    path.write_text("Ash,NL\nElm,BE\n")
    flags = ["--skip-lines=1", f"--ref=a={path}", f"--ref=b={path}", "--ref-option=b.no-header"]
    given = read_flags.given_references(parser.parse_args(flags))
    tables = {alias: dqdl.read(location, **options) for alias, (location, options) in given.items()}
    assert (tables["a"].columns, tables["b"].columns) == (["Ash", "NL"], ["col0", "col1"])


@pytest.mark.parametrize(
    "flags",
    [
        "--ref towns.csv",
        "--ref postgresql://me:secret@db/shop?table=towns",
        "--ref a=x --ref a=y",
        "--ref a=x --ref-option b.header",
        "--ref a=x --ref-option a.colour=red",
    ],
)
def test_a_mistaken_reference_is_refused(parser, flags):
    with pytest.raises(SourceError, match="--ref") as refusal:
        read_flags.given_references(parser.parse_args(flags.split()))
    assert "secret" not in str(refusal.value)
