import scaleplan


def test_a_line_of_spaces_in_a_pool_is_no_candidate(tmp_path):
    rows = [f"{size}M,{size * ratio}M" for size in (10, 30, 100) for ratio in (10, 40, 160)]
    designs = []
    for lines in (rows, [*rows[:2], "   ", *rows[2:]]):
        (tmp_path / "pool.csv").write_text("\n".join(["params,tokens", *lines]))
        designs.append(scaleplan.design(pool=tmp_path / "pool.csv", budget=2e19, target=1e22))
    assert designs[0].table.equals(designs[1].table) and designs[0].findings == designs[1].findings
