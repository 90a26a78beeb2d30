import csv
import io
import json

import polars as pl
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt
from rich.cells import cell_len

from engine import track
from tests.support.commands import command, start
from workbench.cli.main import main

AWKWARD = 'a|b, "c" <b>*x*</b> _y_ [z](u) 50% \\ 中文'


@pytest.fixture(scope="module")
def query(tmp_path_factory):
    path = tmp_path_factory.mktemp("formats") / "warehouse.duckdb"
    with track(AWKWARD, config={"lr": 0.1}, warehouse=path):
        pass

    def run(*arguments, code=0, stdin=None):
        result = CliRunner().invoke(main, ["query", *map(str, arguments), "--warehouse", str(path)], input=stdin)
        assert result.exit_code == code, result.output
        return result

    run.warehouse = path
    return run


@pytest.mark.parametrize(("name", "delimiter"), [("csv", ","), ("tsv", "\t")])
def test_delimited_text_reads_back(query, name, delimiter):
    text = query("select paper, 0.1::double + 0.2 as x, 'a' || chr(13) || 'b' as y from runs", "--format", name)
    parsed = csv.reader(io.StringIO(text.stdout_bytes.decode(), newline=""), delimiter=delimiter)
    assert list(parsed) == [["paper", "x", "y"], [AWKWARD, "0.30000000000000004", "a\rb"]]


def test_a_formula_stays_text_unless_raw(query):
    sql = "select '=1+1' as \"@name\", '-2+3' as b, -5 as c, '-5' as d"
    assert query(sql, "--format", "csv").stdout == "'@name,b,c,d\n'=1+1,'-2+3,-5,-5\n"
    assert query(sql, "--format", "csv", "--raw").stdout == "@name,b,c,d\n=1+1,-2+3,-5,-5\n"


def test_json_is_strict_nested_and_keeps_repeated_columns(query):
    sql = "select config, 'nan'::double as x, 1.5 as x, [1, null] as l from runs"
    expected = {"config": {"lr": 0.1}, "x": None, "x_1": 1.5, "l": [1, None]}
    assert json.loads(query(sql, "--format", "json").stdout) == [expected]
    assert [json.loads(line) for line in query(sql, "--format", "jsonl").stdout.splitlines()] == [expected]
    assert json.loads(query("from runs where false", "--format", "json").stdout) == []


def test_markdown_renders_text_as_text(query):
    tokens = (
        MarkdownIt("commonmark").enable("table").parse(query("select paper from runs", "--format", "markdown").stdout)
    )
    cell = [token for token in tokens if token.type == "inline"][-1]
    assert [(child.type, child.content) for child in cell.children] == [("text", AWKWARD)]


def test_latex_escapes_its_special_characters(query):
    lines = query("select '\\input{x} 5% a_b & [c]' as t, 2 as n", "--format", "latex").stdout.splitlines()
    assert lines[0] == r"\begin{tabular}{lr}"
    assert lines[4] == r"\textbackslash{}input\{x\} 5\% a\_b \& {[}c{]} & 2 \\"


def test_a_table_is_aligned_and_shows_escape_codes_literally(query):
    text = query("from (values ('中文', 1), (chr(27) || '[31m[bold]', 200)) t(name, n)").stdout
    assert "\\x1b[31m[bold]" in text
    assert len({cell_len(line) for line in text.splitlines()}) == 1


def test_a_long_table_writes_its_later_rows_as_it_does_its_first(query):
    odd = "[null, 'nan', '-inf', '1e-9', '0.5']::double[], ['中文', chr(27), 'é', 'a b', '%s']"
    sql = f"""
        select (n - 2) / 7 as plain, n * 1e9 / 7 as large, numbers[n + 1] as odd, words[n + 1] as word, n > 2 as flag
        from (select range as place, range % 5 as n from range(4500)), (values ({odd})) t(numbers, words)
        order by place
    """
    lines = query(sql).stdout.splitlines()[2:]
    assert lines[1].split() == ["-0.14285714", "142857143", "nan", "\\x1b", "false"]
    assert lines == lines[:5] * 900


def test_the_format_follows_the_files_ending(query, tmp_path):
    query("select paper, seed from runs", "-o", tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").rows() == [(AWKWARD, 0)]
    assert "No format is written as .xlsx" in query("select 1", "-o", tmp_path / "out.xlsx", code=2).stderr


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_failing_query_leaves_the_old_file(query, tmp_path, name):
    (tmp_path / name).write_text("old")
    sql = "select case when range < 900000 then range else error('late') end from range(1000000)"
    assert "late" in query(sql, "-o", tmp_path / name, code=1).stderr
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "old")]


def test_output_cannot_replace_the_warehouse(query):
    assert "part of the warehouse" in query("select 1", "-o", query.warehouse, "--format", "csv", code=2).stderr


def test_sql_comes_from_a_file_or_stdin(query, tmp_path):
    (tmp_path / "q.sql").write_text("select 41 + 1 as n;\r\n", encoding="utf-16")
    assert query("-f", tmp_path / "q.sql", "--format", "csv").stdout == "n\n42\n"
    assert query("-f", "-", "--format", "csv", stdin="select 7 as n").stdout == "n\n7\n"
    query(code=2)


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        ("select true, false", 0),
        ("select true where false", 3),
        ("select unnest([true, null])", 3),
        ("select 'false'", 3),
        ("select range < 5000 from range(5001)", 3),
    ],
)
def test_check_needs_a_row_and_every_value_true(query, sql, code):
    assert query(sql, "--check", code=code).stdout


def test_a_sql_error_is_duckdbs_message_without_a_traceback(query):
    done = command("workbench", "query", "select sead from runs", "--warehouse", query.warehouse, code=1)
    assert 'column "sead" not found' in done.stderr
    assert "Traceback" not in done.stderr


def test_piping_to_head_is_quiet(query):
    process = start("workbench", "query", "from range(1e10::bigint)", "--warehouse", query.warehouse)
    assert process.stdout.readline().strip() == "range"
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 0)
