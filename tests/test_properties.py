"""Whatever the rows and however they were saved, readers and the model file give them back."""

import csv
import gzip
import io
from contextlib import suppress
from pathlib import Path

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import labelled_dna, read_rows, write_table

import epiframe
from epiframe.core.places import Place
from epiframe.data.reader import batches, read, read_variants
from epiframe.data.request import Request
from epiframe.errors import EpiframeError
from epiframe.model import model_file

in_own_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])

savings = st.tuples(st.sampled_from(["\n", "\r\n", "\r"]), *[st.booleans()] * 3)
dna = st.text("ACGT", min_size=1, max_size=30)
places = st.builds(
    lambda chrom, start, length: Place(chrom, start, start + length),
    st.sampled_from(["chr1", "X", "7", "chrUn_KI270302v1"]),
    st.integers(0, 3 * 10**8),
    st.integers(1, 5000),
)
names = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=8)


def saved(lines, saving):
    ending, mark, final_ending, packed = saving
    content = ("\ufeff" * mark + ending.join(lines) + ending * final_ending).encode()
    path = Path("file.gz" if packed else "file")
    path.write_bytes(gzip.compress(content) if packed else content)
    return path


@in_own_folder
@given(st.lists(st.tuples(names, dna), min_size=1), st.sampled_from("\t,;"), st.booleans(), savings)
def test_tables(rows, delimiter, quote_all, saving):
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("ID", "Sequence"), *rows])
    found = read_rows(saved(text.getvalue().splitlines(), saving))
    assert [(row.id, *row.sequences) for row in found] == rows


@in_own_folder
@given(st.lists(st.tuples(places, places), min_size=1), st.integers(1, 2), savings, st.booleans())
def test_bed_and_bedpe(pairs, parts, saving, spaces):
    rows = [pair[:parts] for pair in pairs]
    lines = [(" " if spaces else "\t").join(str(v) for p in row for v in p[:3]) for row in rows]
    found = read_rows(saved(["track name=x", *lines], saving))
    assert [row.places for row in found] == rows


@in_own_folder
@given(st.lists(st.tuples(places, dna, st.lists(dna, min_size=1)), min_size=1), savings)
def test_vcf(variants, saving):
    lines = [f"{p.chrom}\t{p.start + 1}\t.\t{ref}\t{','.join(alts)}" for p, ref, alts in variants]
    (found,) = read_variants(saved(["##fileformat=VCFv4.2", *lines], saving))
    expected = [(place.start, ref, alt) for place, ref, alts in variants for alt in alts]
    assert [*zip(found.places.start, found.ref, found.alt, strict=True)] == expected


@settings(in_own_folder, max_examples=300)
@given(
    st.lists(
        st.sampled_from(
            [*'\t\t\n\n,;">#|-1 0', "\0", "é", "chr1", "100", "ACGT", "sequence", "label", "start"]
        )
    )
)
def test_any_text_is_read_or_refused_in_words(pieces):
    Path("file").write_text("".join(pieces), encoding="utf-8")
    for labelled in (False, True):
        with suppress(EpiframeError):
            for batch in batches(read("file", Request(labelled)).rows, 100):
                assert all(each and not each.strip("ACGTN") for each in batch.sequences)


def test_a_damaged_model_file_is_refused_or_unharmed():
    pool = ["pool.models=[lr,{name:rf,n_estimators:3}]", "ensemble=stacking", "encoder.k=2"]
    model = epiframe.run([*write_table(), *pool, "output=out"]).model
    content, sequences = Path("out/model.skops").read_bytes(), labelled_dna(rows=5)[0]

    @given(st.floats(0, 1, exclude_max=True), st.integers(0, 255))
    def check(share, flipped):
        place, damaged = int(share * len(content)), bytearray(content)
        damaged[place] ^= flipped
        Path("damaged.skops").write_bytes(damaged if flipped else damaged[:place])
        try:
            found = epiframe.load("damaged.skops").predict_proba(sequences)
        except EpiframeError as error:
            assert "damaged.skops" in str(error)
        else:
            np.testing.assert_array_equal(found, model.predict_proba(sequences))

    check()


@in_own_folder
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
        lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text(), inner),
        max_leaves=8,
    )
)
def test_a_plugin_s_plain_state_comes_back_unchanged(state):
    model_file.write({"state": state}, "model.skops")
    assert model_file.read("model.skops") == {"state": state}
