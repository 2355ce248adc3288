"""The `--vary` flags of `volley sweep`."""

from volley.config.grid import parse_grid


def test_a_grid_has_every_combination_and_splits_only_at_outer_commas():
    grid = parse_grid(["a.b=[1,2], [3]", 'c="x,y",word'], {})
    assert [combination.settings for combination in grid] == [
        {"a.b": b, "c": c} for b in ([1, 2], [3]) for c in ("x,y", "word")
    ]


def test_a_folder_is_named_by_values_whatever_their_order_and_spelling_and_stays_one_name():
    [first], [second] = (
        parse_grid(["b=1e-3", "a=../x"], {}),
        parse_grid(['a="../x"', "b=0.001"], {}),
    )
    assert first.folder_name == second.folder_name == "a=..%2Fx,b=0.001"
    long = parse_grid([f"a={'x' * 300}1,{'x' * 300}2"], {})
    assert len({each.folder_name for each in long if len(each.folder_name) < 255}) == 2
