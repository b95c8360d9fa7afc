import copy
import json
import re
import subprocess

from playwright.sync_api import expect

from lstmix.model.folder import load_model
from tests.api.test_calibrate import with_strays
from tests.browser import MARKUP, PHONE, SMALL_PHONE
from tests.server.conftest import serving_here

expect.set_options(timeout=60_000)


def test_typing_shows_the_scores_and_the_words(server, visit):
    page, text = visit(server.url), "the garlic soup was good"
    page.get_by_label("Text").fill(text)
    expect(page.get_by_role("status")).to_have_text("food")
    score = server.ask("/predict", {"texts": [text]})[1]["predictions"][0]["score"]
    expect(page.locator(".score.given")).to_have_text(f"food{score:.1%}".replace("100.0", ">99.9"))
    expect(page.locator("#words .word")).to_have_text(text.split())
    soup, was = (page.locator("#words").get_by_text(word) for word in ("soup", "was"))
    expect(soup).to_have_class("word for")
    assert len({word.evaluate("word => getComputedStyle(word).backgroundColor") for word in (soup, was)}) == 2

    expect(page.locator("#scores button")).to_have_count(0)
    page.get_by_label("Explain the label").select_option("sport")
    expect(soup).to_have_class("word against")
    page.get_by_label("Text").fill("")
    expect(page.locator("#result")).to_be_hidden()


def test_the_empty_page_names_the_labels_and_has_an_example(server, visit):
    page = visit(server.url)
    expect(page.get_by_role("listitem")).to_have_text(["food", "sport"])
    page.get_by_role("button", name="I have a question about food.").click()
    expect(page.locator("#words")).to_contain_text("question")
    expect(page.locator("#welcome")).to_be_hidden()


def test_back_brings_the_result_with_the_text(server, visit):
    page = visit(server.url)
    page.get_by_label("Text").fill("garlic soup")
    expect(page.get_by_role("status")).to_have_text("food")
    page.get_by_role("link", name="Model details").click()
    page.wait_for_url("**/model")
    page.go_back()
    expect(page.get_by_label("Text")).to_have_value("garlic soup")
    expect(page.get_by_role("status")).to_have_text("food")


def test_words_run_in_their_own_direction(server, visit):
    page = visit(server.url)
    for words, left_to_right in [
        (["soup", "لم", "يصل", "goal"], [0, 2, 1, 3]),
        (["لم", "hot", "soup", "يصل"], [3, 1, 2, 0]),
    ]:
        page.get_by_label("Text").fill(" ".join(words))
        expect(page.locator("#words .word")).to_have_text(words)
        lefts = [word.bounding_box()["x"] for word in page.locator("#words .word").all()]
        assert sorted(range(4), key=lefts.__getitem__) == left_to_right


def test_an_unfamiliar_text_a_sure_score_and_a_long_label_read_plainly(server, visit):
    label = "international_transfer_declined_by_the_receiving_bank"
    top = [{"label": label, "score": 0.999999}, {"label": "sport", "score": 0.000001}]
    answer = server.ask("/predict", {"texts": ["soup"]})[1]
    answer["predictions"] = [top[0] | {"top": top, "unfamiliar": True}]
    page = visit(server.url)
    page.set_viewport_size(SMALL_PHONE)
    page.route("**/predict", lambda route: route.fulfill(json=answer))
    page.get_by_label("Text").fill("soup")
    expect(page.get_by_text("This text is unfamiliar.")).to_be_visible()
    expect(page.locator(".score")).to_have_text([f"{label}>99.9%", "sport<0.1%"])
    n_lines_of_words = page.locator("#answer .label").evaluate("""label => {
        const words = [...label.childNodes].filter((node) => node.data);
        const range = new Range();
        return words.map((word) => (range.selectNode(word), range.getClientRects().length));
    }""")
    assert n_lines_of_words == [1] * 7
    assert page.evaluate("document.documentElement.scrollWidth") == SMALL_PHONE["width"]

    del answer["predictions"][0]["unfamiliar"]
    page.get_by_label("Text").fill("garlic soup")
    expect(page.locator("#words .word:visible")).to_have_count(2)
    expect(page.locator("#unfamiliar")).to_be_hidden()


def test_a_hung_server_times_out_and_is_tried_again(gate, visit):
    with serving_here(gate.model) as server:
        page = visit(server.url)
        page.clock.install()
        with page.expect_request("**/explain"):
            page.get_by_label("Text").fill("garlic soup")
        page.clock.fast_forward(20_000)
        expect(page.get_by_role("alert")).to_contain_text("does not answer", timeout=15_000)
        gate.is_open.set()
        page.clock.fast_forward(2_000)
        expect(page.get_by_role("status")).to_have_text("food")


def test_a_text_may_get_several_labels(start, visit):
    server, text = start("multi-label"), "garlic soup and a tennis match"
    labels = server.ask("/predict", {"texts": [text]})[1]["predictions"][0]["labels"]
    assert len(labels) == 2
    page = visit(server.url)
    page.get_by_label("Text").fill(text)
    expect(page.get_by_role("status")).to_have_text(", ".join(labels))


def test_the_buttons_mark_a_relations_entities(start, visit):
    page = visit(start("relation").url)
    field = page.get_by_label("Text")
    field.fill("soup causes goal and bread meets team")
    expect(page.get_by_role("alert")).to_contain_text("Mark two separate entities")
    for entity, word in [("e1", "bread"), ("e1", "soup "), ("e2", "goal")]:
        place = field.input_value().index(word)
        field.evaluate("(field, span) => field.setSelectionRange(...span)", [place, place + len(word)])
        page.get_by_role("button", name=f"Mark as {entity}").click()
    expect(field).to_have_value("<e1>soup</e1> causes <e2>goal</e2> and bread meets team")
    expect(page.get_by_role("status")).to_have_text("Cause(e1,e2)")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_markup_shows_as_text(start, visit):
    page = visit(start("markup").url)
    page.get_by_label("Text").fill(f"garlic soup {MARKUP['text']}")
    expect(page.get_by_role("status")).to_have_text(MARKUP["food"])
    expect(page.locator("#scores .label")).to_have_text([MARKUP["food"], MARKUP["sport"]])
    expect(page.locator("#words .word")).to_have_text(["garlic", "soup", MARKUP["text"]])


def test_a_busy_server_leaves_no_old_answer_under_a_new_text(gate, visit):
    gate.is_open.set()
    with serving_here(gate.model) as server:
        page = visit(server.url)
        page.get_by_label("Text").fill("garlic soup")
        expect(page.get_by_role("status")).to_have_text("food")
        gate.is_open.clear()
        with page.expect_request("**/predict"):
            page.get_by_label("Text").fill("tennis match")
            assert page.locator("#result").is_hidden()
        assert page.get_by_text("Waiting for the server").is_visible()
        # That answer is ready only when the text is another again.
        page.get_by_label("Text").fill("spicy pasta")
        gate.is_open.set()
        page.locator("#result").wait_for()
        assert page.locator("#words .word").all_inner_texts() == ["spicy", "pasta"]
        assert page.get_by_role("status").inner_text() == "food"


def test_the_page_outlives_a_failure_and_a_restart(model_folder, markup_folder, visit):
    with serving_here(load_model(model_folder), name="old") as server:
        page = visit(server.url)
        expect(page.locator("#name")).to_have_text("old")  # Or the first request could take the failure.
        page.route("**/model", lambda route: route.fulfill(status=502), times=1)
        page.reload()
        expect(page.get_by_role("alert")).to_contain_text("status 502")
        page.get_by_label("Text").fill("garlic soup")
        expect(page.get_by_role("status")).to_have_text("food")
        expect(page.locator("#name")).to_have_text("old")
    page.get_by_label("Explain the label").select_option("sport")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    with serving_here(load_model(markup_folder), name="new", port=server.port):
        expect(page.get_by_role("status")).to_have_text(MARKUP["food"])
        expect(page.locator("#name")).to_have_text("new")


def test_a_text_that_a_calibrated_model_withholds_is_left_to_a_person(classifier, visit, tmp_path):
    copy.copy(classifier).calibrate(*with_strays(400, 5), 0.95, "other").save(tmp_path / "ruled")
    with serving_here(load_model(tmp_path / "ruled")) as server:
        page = visit(server.url)
        page.get_by_label("Text").fill("the a was")
        expect(page.get_by_role("status")).to_have_text("Left to a person")
        guess = server.ask("/predict", {"texts": ["the a was"]})[1]["predictions"][0]["best_guess"]
        expect(page.locator("#withheld")).to_contain_text(re.compile(f"95%.*best guess is {guess}"))
        page.get_by_label("Text").fill("soup bread cheese")
        expect(page.get_by_role("status")).to_have_text("food")
        expect(page.locator("#withheld")).to_be_hidden()


def test_warnings_and_weights_show_on_a_phone(server, visit):
    page = visit(server.url)
    page.set_viewport_size(PHONE)
    page.get_by_label("Text").fill("这部电影很好看! " * 200)
    expect(page.locator(".warning:visible")).to_have_text(
        [re.compile("Cut 1 text"), re.compile("unfamiliar")]
    )
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    page.get_by_label("Text").fill("garlic soup")
    expect(page.locator("#words .word")).to_have_count(2)
    expect(page.locator("#warnings")).not_to_contain_text("Cut")
    weight = server.ask("/explain", {"text": "garlic soup"})[1]["weights"][0]
    drawn = page.locator("#words .word").first.evaluate("word => getComputedStyle(word, '::after').content")
    assert drawn == f'"{weight:+.2f}"'


def test_the_copied_command_passes_the_text_as_it_is(server, visit):
    text = 'it\'s "$HOME" `echo no` $(echo no) \\n ‘soup’ !!\n\x1b[2J 汤 👨\u200d👧 \U000e0067'
    page = visit(server.url)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_label("Text").fill(text)
    page.get_by_role("button", name="Copy").click()
    expect(page.locator("#copy")).to_have_text("Copied")
    command = page.evaluate("navigator.clipboard.readText()")
    assert command.isprintable()
    script = f"curl() {{ printf '%s\\n' \"$@\"; }}; {command}"
    url, flag, body = subprocess.check_output(["sh", "-c", script], encoding="utf-8").splitlines()
    assert (url, flag, json.loads(body)) == (f"{server.url}predict", "-d", {"texts": [text]})
