import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from offsupport.algorithms.base import Fit
from offsupport.errors import InputError
from offsupport.naming import slug
from offsupport.results import bundle, files
from offsupport.results.store import Shelf
from offsupport.results.summary import write_csv

TABLES = st.none() | arrays.arrays(float, arrays.array_shapes(min_dims=1, min_side=0))


@given(st.lists(st.fixed_dictionaries({"table": TABLES, "label": st.text(), "number": st.floats()}), max_size=4))
def test_records_come_back(tmp_path_factory, records):
    path = tmp_path_factory.mktemp("bundle") / "records.npz"
    bundle.write(path, records, compress=len(records) % 2)
    np.testing.assert_equal(bundle.read(path), records)


@given(st.floats(0, 0.999), st.booleans())
def test_a_damaged_piece_is_never_read_wrong(tmp_path_factory, place, cut):
    shelf, policy = Shelf(tmp_path_factory.mktemp("shelf")), np.random.default_rng(0).random((20, 5))
    piece = shelf.add({"run": Fit(policy)})
    content = bytearray(piece.read_bytes())
    at = int(place * len(content))
    content[at] ^= 0xFF
    piece.write_bytes(content[:at] if cut else content)
    if shelf.index(verify=True):  # the byte was one that zip does not use
        assert np.array_equal(next(shelf.fits(["run"]))[1].policy, policy)
    else:
        assert not piece.exists()


def test_a_later_format_is_refused_and_kept(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(bundle, "FORMAT_VERSION", 99)
        piece = Shelf(tmp_path).add({"run": Fit(None, "failed")})
    with pytest.raises(InputError, match="later release"):
        Shelf(tmp_path).index(verify=True)
    assert piece.exists()


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(OSError, match="full"), files.replacing(tmp_path / "file") as draft:
        draft.write_text("ne")
        raise OSError("the disk is full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_seal_notices_a_change_but_not_a_touch(tmp_path):
    file, seal = tmp_path / "folder" / "file", tmp_path / "seal.json"
    file.parent.mkdir()
    file.write_text("one")
    files.write_seal(seal, [file.parent])
    file.touch()
    assert files.is_intact(seal)
    file.write_text("other")
    assert not files.is_intact(seal)


def test_labels_stay_text_in_spreadsheets_and_paths(tmp_path):
    write_csv(pd.DataFrame({"label": ["=1+1", "a,b"], "number": [-1.5, 2]}), tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_text() == 'label,number\n\'=1+1,-1.5\n"a,b",2.0\n'
    slugs = [slug(label) for label in ("lake", "Lake", "../lake", "{x} $(y)", "湖")]
    assert len(set(slugs)) == 5
    assert all(name.replace("-", "").isalnum() and name.isascii() for name in slugs)
