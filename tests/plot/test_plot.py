"""`volley plot`: its curves, its grouping of seeds, its files and its fonts."""

import csv
import json
import zlib
from pathlib import Path

import matplotlib
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

from sample_games import empty_run
from volley.plot.experiments import schedule_names
from volley.plugin.registry import find_algorithm
from volley.store.run import RunFolder


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_run(name, lines, **settings):
    """Makes a run from metrics by number of games. A game takes 6 seconds unless they say not."""
    with (empty_run(Path(name), settings) / "metrics.jsonl").open("w") as file:
        for games, metrics in lines.items():
            line = {"games": games, "seconds": 6 * games} | metrics
            print(json.dumps(line | {"crc32": zlib.crc32(json.dumps(line).encode())}), file=file)
        file.write('{"games": 99')  # as in a live run


def edit_manifest(name, **settings):
    """Changes the settings that Volley filled in for a run. None removes one."""
    manifest = json.loads(Path(name, "run.json").read_text())
    config = manifest["config"] | settings
    manifest["config"] = {key: value for key, value in config.items() if value is not None}
    Path(name, "run.json").write_text(json.dumps(manifest))


def rows(*columns):
    with Path("plot.csv").open() as file:
        return [[row[column] for column in columns] for row in csv.DictReader(file)]


def test_seeds_of_different_lengths_are_averaged_as_far_as_each_goes(command):
    write_run("s1", {0: {"elo": 0}, 20: {"elo": 200}}, seed=1)
    write_run("s2", {0: {"elo": 0}, 10: {"elo": 300}, 30: {"elo": 500}}, seed=2)
    edit_manifest("s2", horizon_minutes=9.0)  # as another --minutes would leave it
    code, stdout, _ = command("plot", "s1", "s2", "./s1", "--json")
    assert code == 0 and Path("plot.png").read_bytes().startswith(b"\x89PNG")
    assert [curve["runs"] for curve in json.loads(stdout)["curves"]] == [["s1", "s2"]]
    assert rows("games", "runs", "mean", "low", "high") == [
        ["0", "2", "0", "0", "0"],
        ["10", "2", "200", "100", "300"],
        ["20", "2", "300", "200", "400"],
        ["30", "1", "500", "500", "500"],
    ]
    spreads = [std for (std,) in rows("std")]
    assert float(spreads[1]) == pytest.approx(100 * 2**0.5) and spreads[3] == ""
    command("plot", "s1", "s2", "--separate")
    assert [name for (name,) in rows("curve")] == ["s1"] * 2 + ["s2"] * 3


def test_other_settings_make_another_curve_and_a_run_without_the_metric_is_named(command):
    write_run("$a_{$", {1: {"elo": 5, "elo_low": 2, "elo_high": 9}}, **{"net.blocks": 1})
    write_run("b", {1: {"elo": 7}}, **{"net.blocks": 3})
    write_run("c", {1: {"loss/total": 1}}, **{"net.blocks": 3})
    code, _, stderr = command("plot", "$a_{$", "b", "c", "--out", "plot.pdf")
    assert code == 0 and Path("plot.pdf").read_bytes().startswith(b"%PDF")
    assert "c has no elo" in stderr
    assert rows("curve", "mean", "low", "high") == [
        ["$a_{$, net.blocks=1", "5", "2", "9"],
        ["b, net.blocks=3", "7", "7", "7"],
    ]


def test_only_runs_with_one_schedule_are_averaged(command):
    new = {1: {"elo": 1, "train_steps": 1, "learning_rate": 0.1}}
    for name, fixed, horizon in ("a", False, 5), ("b", False, 9), ("c", True, 5), ("d", True, 9):
        write_run(name, new, horizon_minutes=horizon)
        edit_manifest(name, fixed_horizon=fixed)
    write_run("old", {1: {"elo": 1, "train_steps": 1}}, horizon_minutes=9)
    edit_manifest("old", fixed_horizon=None)
    write_run("upgraded", {1: {"elo": 1, "train_steps": 1}, 2: new[1]})
    curves = json.loads(command("plot", *"abcd", "old", "upgraded", "--json")[1])["curves"]
    assert [c["runs"] for c in curves] == [["a", "b"], ["c"], ["d", "old"], ["upgraded"]]
    assert curves[1]["name"] == "c, schedule=5 minutes"


def test_a_moving_horizon_is_told_by_the_rates_that_it_gave():
    def falling(start, horizon):
        minutes = range(start, int(horizon) + 1)
        return [{"seconds": 60 * m, "learning_rate": 1 - m / horizon} for m in minutes]

    released = Path(__file__).parents[1] / "store/format1/mappo/run.json"
    manifest = json.loads(released.read_text())
    manifest["config"] |= {"fixed_horizon": False, "horizon_minutes": 20.0}
    histories = falling(0, 20), falling(0, 20.3)[:9], falling(0, 10) + falling(11, 20)
    runs = {RunFolder(Path(name)): history for name, history in zip("abc", histories, strict=True)}
    for run in runs:
        run.path.mkdir()
        (run / "run.json").write_text(json.dumps(manifest))
    assert list(schedule_names(runs).values()) == ["20 minutes", "20 minutes", "that of c"]


@pytest.mark.parametrize(
    ("headline", "logged", "expected"),
    [
        (("score",), ["return", "score"], "score"),
        (("success", "return"), ["success", "return"], "return"),
        (find_algorithm("continual").headline_metrics, ["task", "success", "return"], "return"),
        (("nash_conv", "exploitability", "rounds"), ["rounds", "exploitability"], "exploitability"),
        (("nash_conv", "exploitability", "rounds"), ["rounds"], "loss/total"),
        ((), ["score"], "loss/total"),
    ],
)
def test_the_default_metric_comes_from_the_algorithm(
    command, monkeypatch, headline, logged, expected
):
    monkeypatch.setattr(type(find_algorithm("alphazero")), "headline_metrics", headline)
    write_run("run", {1: dict.fromkeys([*logged, "loss/total"], 1)})
    assert command("plot", "run")[0] == 0 and rows("metric") == [[expected]]


def test_runs_are_drawn_separately_without_their_algorithm(command):
    write_run("run", {1: {"loss/total": 1}})
    edit_manifest("run", algorithm="uninstalled")
    assert command("plot", "run", "--separate")[0] == 0 and rows("metric") == [["loss/total"]]


def test_a_rating_says_its_version_and_a_bound_is_not_drawn(command):
    rated = {"elo": 5, "elo_low": 2, "elo_high": 9, "rated_version": 7}
    write_run("run", {1: {"elo_high": 864, "rated_version": 2}, 2: rated})
    (curve,) = json.loads(command("plot", "run", "--json")[1])["curves"]
    assert curve["rated_versions"] == [7] and rows("mean", "rated_version") == [["5", "7"]]


def test_time_that_a_crash_took_back_and_values_that_are_no_numbers_are_left_out(command):
    lines = {10: {"loss/a": 1, "loss/b": 5}, 20: {"loss/a": 2}, 30: {"loss/a": float("nan")}}
    write_run("run", lines | {40: {"loss/a": 3, "seconds": 90}})
    assert command("plot", "run", "--metric", "loss/*", "--x", "time")[0] == 0
    expected = [["loss/a", "1", "1"], ["loss/a", "1.5", "3"], ["loss/b", "1", "5"]]
    assert rows("metric", "minutes", "mean") == expected


@pytest.mark.parametrize("flags", [(), ("--x", "steps")])
def test_an_online_run_is_drawn_against_its_decisions(command, flags):
    write_run("run", {1: {"return": 0.5, "rows": 10}, 2: {"return": 0.75, "rows": 30}})
    manifest = json.loads(Path("run/run.json").read_text())
    Path("run/run.json").write_text(json.dumps(manifest | {"config": {"algorithm": "online"}}))
    assert command("plot", "run", *flags)[0] == 0
    assert rows("decisions", "mean") == [["10", "0.5"], ["30", "0.75"]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run --metric loss", "Choose from games, loss/total, seconds"),
        ("run --out plot.jpg", ".png or .pdf"),
        ("run --out mine.png", "mine.csv already exists"),
        ("run --out mine.csv/plot.png", "cannot be written"),
        ("run nowhere", "nowhere is not a Volley run"),
        ("new", "no metrics yet"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(command, arguments, cause):
    write_run("run", {1: {"loss/total": 1}})
    empty_run(Path("new"))
    Path("mine.csv").write_text("precious")
    code, stdout, stderr = command("plot", *arguments.split())
    assert (code, stdout, stderr.count("\n")) == (2, "", 1) and cause in stderr
    assert sorted(path.name for path in Path().iterdir()) == ["mine.csv", "new", "run"]
    assert Path("mine.csv").read_text() == "precious"


def test_a_plot_replaces_an_earlier_one_but_not_a_table_that_was_edited(command):
    write_run("a", {1: {"elo": 1}})
    write_run("b", {1: {"elo": 2}})
    assert [command("plot", name)[0] for name in "ab"] == [0, 0]
    Path("plot.csv").write_text(edited := Path("plot.csv").read_text() + "my own row\n")
    assert command("plot", "a")[0] == 2 and Path("plot.csv").read_text() == edited
    assert command("plot", "a", "--force")[0] == 0 and rows("curve") == [["a"]]


def test_no_name_becomes_a_formula_and_numbers_keep_their_sign(command):
    names = ["=1+1", "+1", "-1", "@SUM(1)", " =1", "\t=2", "\r=3", "\uff1d4", "a\r=5", "a=6"]
    for name in names:
        write_run(name, {1: {"=metric": -2}})
    assert command("plot", "--separate", "--metric", "=metric", "--", *names)[0] == 0
    cells = ["'=1+1", "'+1", "'-1", "'@SUM(1)", "' =1", "' =2", "' =3", "'\uff1d4", "a =5", "a=6"]
    assert rows("metric", "curve", "mean") == [["'=metric", cell, "-2"] for cell in cells]


@pytest.fixture
def system_fonts(monkeypatch):
    """The paths of the machine's fonts. It starts empty, which leaves only matplotlib's own."""
    paths, known = [], font_manager.fontManager
    bundled = [font for font in known.ttflist if font.fname.startswith(matplotlib.get_data_path())]
    monkeypatch.setattr(known, "ttflist", bundled)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)
    return paths


def font_with(characters, path):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((500, 800))
    pen.lineTo((1000, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "triangle"], pen.glyph())
    font = FontBuilder(1000)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap(dict.fromkeys(map(ord, characters), "triangle"))
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Triangles", "styleName": "Regular", "psName": "Triangles"})
    font.setupOS2()
    font.setupPost()
    font.save(path)
    return str(path)


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
def test_a_chinese_name_is_drawn_in_an_installed_font_that_has_it(command, system_fonts, tmp_path):
    Path("damaged.ttf").write_text("not a font")
    system_fonts += [str(tmp_path / "damaged.ttf"), font_with("实验", tmp_path / "triangles.ttf")]
    write_run("实验", {1: {"elo": 1}})
    code, _, stderr = command("plot", "实验", "--out", "plot.pdf")
    assert (code, stderr) == (0, "") and b"Triangles" in Path("plot.pdf").read_bytes()


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
def test_a_name_that_no_font_has_gets_one_line_of_advice(command, system_fonts):
    write_run("对照组", {1: {"elo": 1}})
    code, _, stderr = command("plot", "对照组")
    assert (code, stderr.count("\n")) == (0, 1) and "fonts-noto-cjk" in stderr
    assert rows("curve") == [["对照组"]]
