import re
import shutil
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix, precision_recall_curve, roc_auc_score
from support import cli, random_dna, read_tsv, write_fasta, write_table

import epiframe
from epiframe.report import charts, performance, svg
from epiframe.runs import summary

POOL = ["pool.encoders=[eiip,{name:kmer,k:4}]", "model=lr", "ensemble=voting", "tune=tpe"]
POOL += ["tune.trials=2", "ensemble.generations=2", "ensemble.select=false", "split=random"]


def figures(page):
    """The text in each figure that the page offers to save."""
    links = re.findall(r'download="(.*?)-voting-.*?\.svg" href="data:image/svg\+xml,(.*?)"', page)
    return {name: [*ElementTree.fromstring(unquote(text)).itertext()] for name, text in links}


def test_the_report_of_a_tuned_pool():
    result = epiframe.run([*write_table(rows=400), *POOL, "output=run"])
    page = Path("run/report.html").read_text(encoding="utf-8")
    drawn, table = figures(page), read_tsv("run/predictions.tsv")
    assert [*drawn] == [
        *("roc", "precision-and-recall", "scores", "calibration", "confusion-matrix"),
        *("encoders-and-learners", "clusters", "weights", "tuning", "gc-content", "time-by-stage"),
    ]
    counts = confusion_matrix(table.label, table.predicted).ravel()
    cells = [text for text in drawn["confusion-matrix"] if text.isdigit()]
    assert [*map(int, cells[-6:-4] + cells[-2:])] == [*counts]
    for report in result.members[0]:
        assert f"{report.validation['auroc']:.3f}" in drawn["encoders-and-learners"]
    area, control = roc_auc_score(table.label, table.score), result.metrics["controls"]["gc"]
    assert {
        f"1 against 0, {len(table)} test rows",
        f"model, AUROC {area:.3f}",
        f"GC content, AUROC {control['auroc']:.3f}",
        "chance, AUROC 0.500",
    } <= {*drawn["roc"]}
    assert page.index(result.metrics["verdict"]) < page.index("<h1>")
    assert "ensemble.generations=2" in page.partition("<pre>")[2]


def test_peaks_are_called_peaks_and_each_curve_names_its_target():
    genome = write_fasta("genome.fa", [random_dna(np.random.default_rng(0), 90_000)], ["1"])
    for name, first in (("a", 0), ("b", 500)):
        starts = range(first, 60_000, 1000)
        Path(f"{name}.bed").write_text("".join(f"1\t{n}\t{n + 50}\n" for n in starts))
    data = ["dataset=bed", "dataset.positive={K562:a.bed,HepG2:b.bed}", f"dataset.genome={genome}"]
    result = epiframe.run(
        [*data, "dataset.window=50", "split=random", "model=lr", "encoder.k=2", "output=run"]
    )
    page, tested = Path("run/report.html").read_text("utf-8"), result.metrics["rows"]["test"]
    for target in ("K562", "HepG2"):
        assert f"{target}: peak against background, {tested} test rows" in page
        assert f"{target}: 1 (peak)" in page
    assert "dataset.genome=genome.fa " in page.partition("<pre>")[2]
    assert "run: epiframe motifs run/model.skops a.bed --genome genome.fa -o motifs/" in page
    assert {*read_tsv("run/predictions.tsv").label_K562} == {0, 1}


def test_what_auto_chose_and_what_the_cache_saved_are_shown(monkeypatch):
    describe = summary.describe
    monkeypatch.setattr(summary, "describe", lambda *a: describe(*a) | {"auto": ["It chose lr."]})
    monkeypatch.setenv("EPIFRAME_CACHE_GB", "1")
    settings = [*write_table(rows=40), "model=lr", "encoder.k=2", "split.folds=2"]
    for folder, reused in (("first", False), ("second", True)):
        output = cli(*settings, f"output={folder}").stdout
        for text in (output, Path(folder, "report.html").read_text(encoding="utf-8")):
            assert "It chose lr." in text
            assert ("fits from the cache" in text) == reused


def test_the_curves_follow_scikit_learn_s():
    rng = np.random.default_rng(0)
    truth = np.arange(1000) < 200
    scores = (rng.normal(size=1000) + truth).round(1)
    sensitivity, precision = performance._heights(truth, scores)
    area = np.trapezoid(sensitivity, dx=1 / 200)
    assert area == pytest.approx(roc_auc_score(truth, scores), abs=0.002)
    precisions, recalls, _ = precision_recall_curve(truth, scores)
    assert precision[100] == pytest.approx(precisions[recalls >= 0.5][-1])


@given(st.text(min_size=1), st.lists(st.floats(0, 1), min_size=1, max_size=4))
def test_any_name_and_scores_make_a_sound_figure(name, scores):
    for canvas in (
        charts.lines({name: (scores, scores)}, "x", "y"),
        charts.strips({name: [charts.Mark(score) for score in scores]}, "x"),
        charts.bars({name: scores[0]}, "{:.2f}"),
        charts.heat_map([name], [name], np.array([scores[:1]]), [["1"]], ("x", "y")),
    ):
        elements = [*ElementTree.fromstring(str(canvas)).iter()]
        assert not any("nan" in value for each in elements for value in each.attrib.values())


def test_a_unit_square_is_square():
    canvas = charts.lines({"model": ([0, 1], [0, 1])}, "x", "y", unit_square=True)
    diagonal = re.search(r'points="([^"]*)"[^>]*stroke-width="2.4"', str(canvas))[1]
    left, bottom, right, top = map(float, re.split("[ ,]", diagonal))
    assert right - left == bottom - top


@given(st.sets(st.sampled_from("abc"), min_size=2), st.integers(0, 40), st.integers(0, 40))
def test_names_are_not_cut_where_they_differ(letters, before, after):
    names = ["x" * before + letter + "y" * after for letter in letters]
    short = svg.shortened(names, 17)
    assert len({*short}) == len(names) and max(map(len, short)) <= 17


def test_a_member_s_name_is_drawn_whole():
    name = "pseknc1(k=3, lam=13, w=0.1) + svm(C=64, gamma=0.001953125)"
    for canvas in (charts.bars({name: 1}, ""), charts.lines({name: ([0], [0])}, "x", "y")):
        assert name in " ".join(ElementTree.fromstring(str(canvas)).itertext())


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_report_in_a_browser():
    from playwright.sync_api import sync_playwright

    names = ("<b>x", "=1+1", "</svg><script>")
    layers = ["dataset.task=both", 'dataset.negative_label="<b>x"', 'dataset.positive_label="=1+1"']
    result = epiframe.run([*write_table("<i>.tsv", names, rows=120), *layers, *POOL])
    address, requests = (result.folder / "report.html").absolute().as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 360, "height": 700})
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        text = page.inner_text("body")
        assert text.startswith(result.metrics["verdict"]) and "; layer 2" in text
        assert all(name in text for name in (*names, "<i>.tsv"))
        assert page.locator("b, i, script").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        hidden = "all => all.map(table => table.scrollWidth - table.clientWidth)"
        assert not any(page.locator(".scroll:has(table)").evaluate_all(hidden))
        assert "the two can disagree" in text and "Over all three classes" in text
        saved = page.locator("a[download]").evaluate_all("all => all.map(a => a.download)")
        assert len({*saved}) == len(saved)
        assert requests == [address]
        with page.expect_download() as saving:
            page.get_by_role("link", name="Save SVG").first.click()
        assert saving.value.suggested_filename.startswith("roc-layer-1-")
        assert "chance, AUROC 0.500" in ElementTree.parse(saving.value.path()).getroot().itertext()
