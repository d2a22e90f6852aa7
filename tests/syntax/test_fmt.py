import io
import stat

from dqdl_cli.main import main

MESSY = """\ufeff# orders\r
states=["new",   # just placed
 "paid",]


Rules=[ # checks
  RowCount>1+2*3,IsComplete   "id" # the key
  ,


  # freshness
  DataFreshness "at"
     < 1 day,
  (IsComplete "phone") # either will do
  or (ColumnValues "state" in $states),
]
# end"""
TIDY = """# orders
states = ["new",  # just placed
    "paid"]

Rules = [  # checks
    RowCount > 1 + (2 * 3),
    IsComplete "id",  # the key

    # freshness
    DataFreshness "at" < 1 days,
    (IsComplete "phone")  # either will do
        or (ColumnValues "state" in $states)
]
# end
"""


def saved(folder, text, name="rules.dqdl"):
    (folder / name).write_bytes(text.encode())
    return folder / name


def test_a_file_is_rewritten_in_place(tmp_path):
    path = saved(tmp_path, MESSY)
    assert main(["fmt", str(path)]) == 0
    assert path.read_bytes() == TIDY.encode()
    assert list(tmp_path.iterdir()) == [path]


def test_check_writes_nothing(tmp_path, capsys):
    messy, tidy = saved(tmp_path, MESSY), saved(tmp_path, TIDY, "tidy.dqdl")
    assert main(["fmt", "--check", str(tidy)]) == 0
    assert main(["fmt", "--check", str(messy), str(tidy)]) == 1
    assert capsys.readouterr().out == f"would reformat {messy}\n"
    assert messy.read_bytes() == MESSY.encode()


def test_the_mode_and_a_symlink_are_kept(tmp_path):
    path, link = saved(tmp_path, MESSY), tmp_path / "link.dqdl"
    path.chmod(0o640)
    link.symlink_to(path)
    main(["fmt", str(link)])
    assert link.is_symlink()
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == (TIDY, 0o640)


def test_standard_input_goes_to_standard_output(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(MESSY.encode())))
    assert main(["fmt", "-"]) == 0
    assert capsys.readouterr().out == TIDY


def test_a_bad_file_is_left_alone_and_stops_no_other(tmp_path, capsys):
    bad, good = saved(tmp_path, "Rules = [ RowCount >", "bad.dqdl"), saved(tmp_path, MESSY)
    assert main(["fmt", str(bad), str(tmp_path / "absent.dqdl"), str(good)]) == 2
    assert (bad.read_text(), good.read_text()) == ("Rules = [ RowCount >", TIDY)
    assert "absent.dqdl: No such file" in capsys.readouterr().err


def test_a_long_rule_keeps_its_line_breaks(tmp_path):
    values = ",\n".join(f'        "value number {number}"' for number in range(12))
    text = f'Rules = [\n    ColumnValues "a" in [\n{values}\n    ] with threshold > 0.9\n]\n'
    assert main(["fmt", "--check", str(saved(tmp_path, text))]) == 0
