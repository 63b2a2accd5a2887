"""The real server, and its page in a real browser."""

import gzip
import re
import signal
import socket
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from support import cli, labelled_dna, random_dna

import epiframe

FILES = Path(__file__).parents[1] / "files"
MODEL = FILES / "format1_layers.skops"  # of 32 bases
RNG = np.random.default_rng(0)
DNA = random_dna(RNG, 5000)
LONG = f">long\n{DNA * 200}"


@pytest.fixture(scope="module")
def url(serve):
    with serve(MODEL) as server:
        yield server.url


class User:
    def __init__(self, page, url):
        self.page, self.url = page, url
        self.box, self.error = page.locator("#fasta"), page.get_by_role("alert")
        self.rows, self.windows = (page.locator(f"#{x} tbody tr") for x in ("sequences", "windows"))
        self.step, self.results = page.get_by_label("Step"), page.locator("#results")
        page.goto(url)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).press("Enter")

    def submit(self, text=None, step=None):
        for field, value in ((self.box, text), (self.step, step)):
            if value is not None:
                field.fill(str(value))
        self.press("Submit")
        expect(self.results).to_be_visible()
        return self.page.url

    def upload(self, name, text):
        Path(name).write_bytes(gzip.compress(text.encode()))
        self.page.locator("[type=file]").set_input_files(name)

    def download(self):
        with self.page.expect_download() as download:
            self.press("Download")
        return pd.read_csv(download.value.path())

    def point_at(self, base):
        """By the axis's own labels, as a reader would."""
        track = self.page.locator("#track")
        track.scroll_into_view_if_needed()
        box = track.bounding_box()
        return np.polyval(self.axis(), base), box["y"] + box["height"] - 2

    def axis(self):
        labels = self.page.locator("#axis span").all()
        middles = [(box := each.bounding_box())["x"] + box["width"] / 2 for each in labels]
        return np.polyfit([int(each.inner_text().replace(",", "")) for each in labels], middles, 1)


@pytest.fixture
def user(page, url):
    return User(page, url)


def bases(window):
    return f"{window.start + 1:,}\N{EN DASH}{window.end:,}"


def test_the_four_steps(page, url):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    user = User(page, url)
    user.press("Read Me")
    expect(page.get_by_role("dialog")).to_contain_text("AUROC")
    user.press("Close")

    user.press("Example")
    expect(user.box).not_to_have_value("")
    example = user.box.input_value()
    user.submit()
    expect(user.rows).to_have_count(example.count(">"))
    page.get_by_label("Best windows first").uncheck()
    page.get_by_role("button", name="Next windows").click()
    window = user.download().iloc[10]
    expect(user.windows.first).to_contain_text(bases(window))
    expect(user.windows.first).to_contain_text(f"{window.score:.3f}{window.predicted}")

    user.box.fill(">protein\nMEEP")
    user.press("Submit")
    expect(user.error).to_contain_text("line 1 ('protein'): the sequence has 'E'")
    expect(user.box).to_have_value(">protein\nMEEP")

    user.upload("long.fa.gz", LONG)
    user.press("Submit")
    expect(page.get_by_text("Scoring")).to_be_visible()
    user.press("Cancel")
    expect(page.get_by_role("progressbar")).to_be_hidden()

    user.press("Remove file")
    user.upload("<i>.fa.gz", example.replace("made_up_1", "<b>x"))
    page.set_viewport_size({"width": 360, "height": 700})
    user.submit()
    page.reload()
    expect(page.get_by_role("heading", name="Windows of <b>x")).to_be_visible()
    expect(user.results).to_contain_text("<i>.fa.gz")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert [each for each in requests if not each.startswith(url)] == []


def test_the_best_window_is_named_marked_and_listed_first(user):
    user.submit(f">long\n{DNA}")
    page, windows = user.page, user.download()
    ranked = windows.sort_values("score", ascending=False, kind="stable")
    best = ranked.iloc[0]
    for place in (user.rows, page.locator("#best"), user.windows.first):
        expect(place).to_contain_text(bases(best))
    scores = user.windows.locator(".number").all_inner_texts()
    assert scores == [f"{score:.3f}" for score in ranked.score[:10]]
    band = page.locator(".band.best").bounding_box()
    ends = np.polyval(user.axis(), [best.start + 0.5, best.end + 0.5])
    np.testing.assert_allclose([band["x"], band["x"] + band["width"]], ends, atol=1)

    page.get_by_label("Bases").fill(str(low := windows.score[50:].idxmin() + 16))
    page.get_by_label("to", exact=True).fill(str(low + 4))
    user.press("Zoom")
    expect(user.windows).to_have_count(5)
    shown = [*map(float, user.windows.locator(".number").all_inner_texts())]
    levels = [*map(float, page.locator("#scale span").all_inner_texts())]
    assert levels[0] - 5e-4 <= min(shown) < levels[1] and levels[-2] < max(shown) < 0.9


@pytest.mark.parametrize("step", [1, 32, 700])
def test_bars_hover_and_clicks_agree_with_the_axis(user, step):
    user.submit(f">long\n{DNA[: 500 if step == 1 else 1900]}", step)
    page, windows = user.page, user.download()
    boxes = [each.bounding_box() for each in page.locator("#track path").all()]
    drawn = min(box["x"] for box in boxes), max(box["x"] + box["width"] for box in boxes)
    half = min(step, 32) / 2
    expected = np.polyval(user.axis(), [16.5 - half, windows.start.max() + 16.5 + half])
    np.testing.assert_allclose(drawn, expected, atol=1.5)

    window = windows.iloc[len(windows) * 2 // 3]
    page.mouse.move(*(point := user.point_at(window.start + 16.5)))
    told = f"{bases(window)}: {window.score:.3f}, {window.predicted}"
    expect(page.locator("#hover")).to_have_text(told)
    page.mouse.click(*point)
    expect(user.windows.first).to_contain_text(bases(window))
    expect(user.windows.first).to_have_attribute("aria-current", "true")


def test_a_single_window_is_not_the_whole_sequence(user):
    user.submit(f">long\n{DNA}", step=9000)
    expect(user.rows).to_contain_text("1\N{EN DASH}32")
    expect(user.rows).to_contain_text("4,968 of its 5,000 bases are in no window")
    expect(user.results).to_contain_text("in 1 window, at a step of 9,000")
    expect(user.windows).to_have_count(1)


def test_an_address_shows_its_own_input_options_results_and_download(user):
    page = user.page

    def expect_job(name, text, step, rate):
        expect(user.rows).to_contain_text(name)
        expect(user.box).to_have_value(text)
        expect(user.step).to_have_value(step)
        expect(page.get_by_label("Threshold")).to_have_value(rate)
        assert set(user.download().id) == {name}

    user.submit(first := f">first\n{DNA[:90]}", step=7)
    page.get_by_label("Threshold").select_option("0.05")
    expect(user.results).to_be_hidden()
    user.submit(second := f">second\n{DNA[90:200]}", step=3)
    page.reload()
    expect_job("second", second, "3", "0.05")

    body = {"fasta": f">third\n{DNA[:50]}", "fpr": 0.2}
    page.goto(f"{user.url}#{httpx.post(f'{user.url}api/predict', json=body).json()['id']}")
    expect_job("third", "", "", "0.2")
    page.go_back()
    page.go_back()
    expect_job("first", first, "7", "")

    user.box.press("A")
    expect(user.results).to_be_hidden()
    expect(page.locator("#detail")).to_be_hidden()
    assert page.url == user.url
    page.go_back()
    expect_job("first", first, "7", "")
    page.goto(f"{user.url}#unknown")
    expect(user.error).to_contain_text("no longer kept")
    expect(user.results).to_be_hidden()


def test_a_late_answer_for_old_input_is_dropped(user):
    held = []
    user.page.route("**/sequences?*", lambda route: held.append(route), times=1)
    user.box.fill(f">old\n{DNA[:32]}")
    with user.page.expect_request("**/sequences?*"):
        user.press("Submit")
    user.press("Cancel")
    user.submit(f">new\n{DNA[32:64]}")
    held[0].continue_()
    assert [*user.download().id] == ["new"]
    expect(user.rows).to_contain_text("new")


def test_pasted_text_is_scored_after_an_upload_and_back(user):
    user.upload("old.fa.gz", f">uploaded\n{DNA[:32]}")
    user.submit()
    user.page.get_by_role("link", name="API").click()
    user.page.go_back()
    expect(user.results).to_contain_text("old.fa.gz")
    user.submit(f">pasted\n{DNA[32:64]}")
    expect(user.rows).to_contain_text("pasted")


def test_unknown_bases_are_noted_and_names_stay_distinct(user):
    texts = ["N" * 22 + DNA[:10], DNA[:32], DNA[:99]]
    user.submit("".join(f">sample {n}\n{text}\n" for n, text in enumerate(texts, start=1)))
    names = [f"sample {n}" for n in (1, 2, 3)]
    expect(user.rows).to_contain_text(names)
    expect(user.rows.first).to_contain_text("22 of its 32 bases are unknown")
    score = 1 - epiframe.load(MODEL).predict_proba(texts[:1])[0, 0]
    expect(user.rows.first).to_contain_text(f"{score:.3f}")
    assert [*user.download().id.unique()] == names


def test_example_asks_before_it_replaces_text(user):
    user.box.fill(">mine\nACGT")
    with user.page.expect_event("dialog") as asked:
        user.page.get_by_role("button", name="Example").click(no_wait_after=True)
    asked.value.dismiss()
    expect(user.box).to_have_value(">mine\nACGT")
    user.page.on("dialog", lambda dialog: dialog.accept())
    user.press("Example")
    expect(user.box).to_have_value(re.compile(">made_up_1"))


def test_download_says_when_the_job_is_gone(user):
    address = user.submit(text := f">a\n{DNA[:32]}")
    httpx.delete(address.replace("#", "api/jobs/")).raise_for_status()
    user.press("Download")
    expect(user.error).to_contain_text("no longer kept")
    expect(user.results).to_be_hidden()
    expect(user.box).to_have_value(text)


def test_ctrl_c_and_then_a_pair_model_on_the_same_port(page, serve):
    with serve(MODEL) as server:
        user, port = User(page, server.url), urlsplit(server.url).port
        assert server.url.startswith("http://127.0.0.1:")
        user.upload("long.fa.gz", LONG)
        user.press("Submit")
        expect(page.get_by_text("Scoring")).to_be_visible()
        with socket.create_connection(("127.0.0.1", port)) as unfinished:
            head = b"POST /api/predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{"
            unfinished.sendall(head)
            server.send_signal(signal.SIGINT)
            assert server.communicate(timeout=20) == ("", "")
        assert (server.returncode, [*server.folder.glob("epiframe-serve-*")]) == (0, [])
    expect(user.error).to_contain_text("does not answer")

    with serve(FILES / "format1_pairs.skops", port):
        expect(user.error).to_contain_text("no longer kept")
        user.press("Submit")
        expect(user.error).to_contain_text("another model")
        page.goto(server.url)
        user.press("Read Me")
        expect(page.get_by_role("dialog")).to_contain_text("Class 1The two interact.")
        user.press("Close")
        user.press("Example")
        expect(user.box).not_to_have_value("")
        user.submit()
        expect(user.rows.locator(".label")).to_have_text(["1", "0"])


def test_the_error_clears_once_the_server_answers(user):
    user.submit(f">a\n{DNA[:99]}")
    user.page.route("**/api/**", lambda route: route.abort())
    user.page.get_by_label("Called only").click()
    expect(user.error).to_contain_text("does not answer")
    expect(user.page.get_by_label("Called only")).not_to_be_checked()
    user.page.unroute("**/api/**")
    expect(user.error).to_be_hidden()
    expect(user.results).to_be_visible()


def test_a_measurement_is_shown_in_its_units_with_no_class(page, serve):
    sequences, labels = labelled_dna(300)
    frame = pd.DataFrame(
        {"sequence": sequences, "label": 500 * labels - 900 + RNG.normal(0, 50, 300)}
    )
    model = epiframe.run(["model=lr", "strand=both", "output=run"], data=frame).model
    with serve(Path("run").absolute()) as server:
        user = User(page, server.url)
        expect(page.locator("#readme")).to_contain_text("Pearson r")
        user.submit(f">long\n{''.join(sequences[:8])}\n>one\n{sequences[1]}", step=60)
        found, expected = user.download(), model.predict([*sequences[:8], sequences[1]])
        np.testing.assert_allclose(found.score, expected, rtol=1e-4)
        assert "predicted" not in found
        expect(user.rows.last).to_contain_text(f"{expected[-1]:.4g}")
        expect(page.locator(".calls:visible")).to_have_count(0)
        levels = [*map(float, page.locator("#scale span").all_inner_texts())]
        assert levels[0] <= expected.min() < levels[1] < levels[-2] < expected.max() <= levels[-1]
        page.get_by_label("Threshold").select_option("0.05")
        user.submit()
        expect(user.windows.last).to_contain_text("low label")


def test_a_port_in_use_and_a_bad_model_are_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"127.0.0.1:{port}" in cli("serve", MODEL, "--port", port, code=1).output
    Path("bad.skops").write_text("no model")
    assert "bad.skops is damaged" in cli("serve", "bad.skops", "--port", 0, code=1).output
